"""The items that a user is predicted to rate highest, and how often they are ones that the user chose."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from raytrain.data.corpus import Corpus, Rows, numbers_of
from raytrain.inference.predictions import as_ids, seen
from raytrain.messages import InputError
from raytrain.models.base import Model
from raytrain.training.metrics import unclipped

_PAIRS_AT_ONCE = 500_000


def _catalogue_scores(model: Model, corpus: Corpus, users: np.ndarray) -> Iterator[np.ndarray]:
    """Each user's rating of every item number. Unclipped, or the best would tie at the top of the scale."""
    items = np.arange(len(corpus.items))
    for block in np.array_split(users, max(1, min(len(users), len(users) * len(items) // _PAIRS_AT_ONCE))):
        user, item = np.repeat(block, len(items)), np.tile(items, len(block))
        blank = np.zeros(len(user), np.int32)
        yield from unclipped(model, Rows(user, item, blank, blank)).reshape(len(block), len(items))


def _best(scores: np.ndarray, excluded: np.ndarray, top: int) -> np.ndarray:
    candidates = np.setdiff1d(np.arange(1, len(scores)), excluded)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]


def recommendations(model: Model, corpus: Corpus, users: Iterable[str], top: int) -> pd.DataFrame:
    """`fallback` marks a user that the model knows nothing about, who gets what suits anyone."""
    _check(top, "--top")
    names = pd.Series(list(users))
    numbers, reviewed, lists = numbers_of(as_ids(names, "user"), corpus.users), corpus.all_rows(), []
    known, scale = seen(model, corpus)[0], (corpus.facts.lowest, corpus.facts.highest)
    for name, user, scores in zip(names, numbers, _catalogue_scores(model, corpus, numbers), strict=True):
        best = _best(scores, reviewed.item[reviewed.user == user], top)
        found = {
            "user": name,
            "item": corpus.items.take(best).to_pandas(),
            "prediction": scores[best].clip(*scale),
        }
        lists.append(pd.DataFrame(found | {"rank": np.arange(len(best)) + 1, "fallback": not known[user]}))
    columns = ["user", "item", "prediction", "rank", "fallback"]
    return pd.concat(lists, ignore_index=True) if lists else pd.DataFrame(columns=columns)


def ranking_quality(model: Model, corpus: Corpus, users: int, top: int) -> pd.DataFrame:
    """Ranks all items but a user's training and validation ones. Their test items are the hits."""
    _check(top, "--top")
    _check(users, "--evaluate")
    if not corpus.test.size or corpus.facts.settings.split == "users":
        raise InputError(
            "Ranking needs test rows that the model has not read: no --refit, and no users split."
        )
    tested, earlier = np.unique(corpus.test.user), Rows.joined(corpus.train, corpus.valid)
    sample = np.random.default_rng(0).permutation(tested)[:users]
    popularity, gains = (
        np.bincount(corpus.train.item, minlength=len(corpus.items)),
        1 / np.log2(np.arange(top) + 2),
    )
    rows = []
    for user, scores in zip(sample, _catalogue_scores(model, corpus, sample), strict=True):
        chosen, excluded = corpus.test.item[corpus.test.user == user], earlier.item[earlier.user == user]
        for ranking, values in {"model": scores, "popularity": popularity}.items():
            hits = np.isin(_best(values, excluded, top), chosen)
            ndcg = gains[: len(hits)] @ hits / gains[: len(chosen)].sum()
            rows.append({"ranking": ranking, "hit_rate": hits.any(), "ndcg": ndcg})
    return pd.DataFrame(rows).groupby("ranking", as_index=False).mean().assign(top=top, users=len(sample))


def _check(count: int, flag: str) -> None:
    if not 1 <= count <= 10**7:
        raise InputError(f"{flag} {count}: expected a number from 1 to 10,000,000.")
