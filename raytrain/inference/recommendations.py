"""The items that suit a user best, and how often they are ones that the user chose.

Shapes: B users, T ranks.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from raytrain.data.corpus import Rows
from raytrain.inference.predictor import Predictor
from raytrain.messages import InputError
from raytrain.models.base import RankingModel
from raytrain.models.popularity import Popularity
from raytrain.settings import ModelSettings
from raytrain.tasks.ranking import Ranker, score_lists


def recommendations(predictor: Predictor, users: Iterable[str], top: int) -> pd.DataFrame:
    """`fallback` marks a user that the model knows nothing about, who gets what suits anyone."""
    _check(top, "--top")
    names = pd.Series(list(users))
    user_B = predictor.index.numbers("user", names)
    items_BT, scores_BT = predictor.rank(user_B, predictor.index.interactions[user_B], top)
    row, rank = items_BT.nonzero()
    return pd.DataFrame(
        {
            "user": names.array[row] if len(names) else pd.array([], dtype=str),
            "item": predictor.corpus.items.take(items_BT[row, rank]).to_pandas(),
            "score" if isinstance(predictor.model, RankingModel) else "prediction": scores_BT[row, rank],
            "rank": rank + 1,
            "fallback": ~predictor.known_U[user_B[row]],
        }
    )


def ranking_quality(predictor: Predictor, users: int, top: int) -> pd.DataFrame:
    _check(top, "--top")
    _check(users, "--evaluate")
    corpus = predictor.corpus
    if not corpus.test.size or corpus.metadata.settings.split == "users":
        raise InputError(
            "Ranking needs test rows that the model has not read: no --refit, and no users split."
        )
    user_B = np.random.default_rng(0).permutation(np.unique(corpus.test.user))[:users]
    history, rows = Rows.joined(corpus.train, corpus.valid), []
    rankers: dict[str, Ranker] = {
        "model": predictor.rank,
        "popularity": Popularity(corpus, ModelSettings()).rank,
    }
    for name, rank in rankers.items():
        _, scores = score_lists(rank, corpus, history, corpus.test, user_B, top)
        rows.append({"ranking": name} | {metric: scores[metric].mean() for metric in ("hit_rate", "ndcg")})
    return pd.DataFrame(rows).assign(top=top, users=len(user_B))


def _check(count: int, flag: str) -> None:
    if not 1 <= count <= 10**7:
        raise InputError(f"{flag} {count}: expected a number from 1 to 10,000,000.")
