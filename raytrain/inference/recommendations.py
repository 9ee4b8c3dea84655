"""The items that a user is predicted to rate highest, and how often they are ones that the user chose."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy import ndarray
from torch import Tensor

from raytrain.data.corpus import Corpus, Rows, numbers_of
from raytrain.inference.predictions import as_ids, seen
from raytrain.messages import InputError
from raytrain.models.base import Model, TowerModel
from raytrain.training.evaluation import encoded, unclipped

_PAIRS_AT_ONCE = 200_000


class Recommender:
    """Keeps, from one request to the next, the work that is the same for every user."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self.model, self.corpus = model, corpus
        self.encoded_items: Tensor | None = None
        model.settle()
        if isinstance(model, TowerModel):
            items = np.arange(len(corpus.items))
            self.encoded_items = encoded(model, 1, model.eval().batch(Rows.unrated(0 * items, items)))

    def recommend(self, users: Iterable[str], top: int) -> pd.DataFrame:
        """`fallback` marks a user that the model knows nothing about, who gets what suits anyone."""
        _check(top, "--top")
        corpus, names, lists = self.corpus, pd.Series(list(users)), []
        numbers, known = numbers_of(as_ids(names, "user"), corpus.users), seen(self.model, corpus)[0]
        rated = self._rate(numbers, corpus.all_rows())
        for name, user, (items, ratings) in zip(names, numbers, rated, strict=True):
            best = _best(ratings, top)
            found = {
                "user": name,
                "item": corpus.items.take(items[best]).to_pandas(),
                "prediction": ratings[best].clip(corpus.facts.lowest, corpus.facts.highest),
                "rank": np.arange(len(best)) + 1,
                "fallback": not known[user],
            }
            lists.append(pd.DataFrame(found))
        types = {"user": str, "item": str, "prediction": float, "rank": int, "fallback": bool}
        return pd.concat(lists, ignore_index=True) if lists else pd.DataFrame(columns=[*types]).astype(types)

    def quality(self, users: int, top: int) -> pd.DataFrame:
        """Ranks all items but a user's training and validation ones. Their test items are the hits."""
        _check(top, "--top")
        _check(users, "--evaluate")
        corpus, rows = self.corpus, []
        if not corpus.test.size or corpus.facts.settings.split == "users":
            raise InputError(
                "Ranking needs test rows that the model has not read: no --refit, and no users split."
            )
        sample = np.random.default_rng(0).permutation(np.unique(corpus.test.user))[:users]
        popularity = np.bincount(corpus.train.item, minlength=len(corpus.items))
        gains = 1 / np.log2(np.arange(top) + 2)
        rated = self._rate(sample, Rows.joined(corpus.train, corpus.valid))
        for user, (items, ratings) in zip(sample, rated, strict=True):
            chosen = corpus.test.item[corpus.test.user == user]
            for ranking, values in {"model": ratings, "popularity": popularity[items]}.items():
                hits = np.isin(items[_best(values, top)], chosen)
                ndcg = gains[: len(hits)] @ hits / gains[: len(chosen)].sum()
                rows.append({"ranking": ranking, "hit_rate": hits.any(), "ndcg": ndcg})
        return pd.DataFrame(rows).groupby("ranking", as_index=False).mean().assign(top=top, users=len(sample))

    def _rate(self, users: ndarray, reviewed: Rows) -> Iterator[tuple[ndarray, ndarray]]:
        """Each user's unreviewed items, and their ratings: unclipped, or the best would tie at the top."""
        catalogue = np.arange(1, len(self.corpus.items))
        step = max(1, _PAIRS_AT_ONCE // len(self.corpus.items))
        for start in range(0, len(users), step):
            block = users[start : start + step]
            theirs = reviewed.take(np.isin(reviewed.user, block))
            items = [np.delete(catalogue, theirs.item[theirs.user == user] - 1) for user in block]
            sizes = np.array([len(own) for own in items])
            pairs = Rows.unrated(block.repeat(sizes), np.concatenate(items))
            ratings = unclipped(self.model, pairs, self.encoded_items)
            yield from zip(items, np.split(ratings, sizes.cumsum()[:-1]), strict=True)


def _best(values: ndarray, top: int) -> ndarray:
    return np.argsort(-values, kind="stable")[:top]


def _check(count: int, flag: str) -> None:
    if not 1 <= count <= 10**7:
        raise InputError(f"{flag} {count}: expected a number from 1 to 10,000,000.")
