"""The ranking task: which items will this user choose?

Every row is a choice, whatever its rating. A validation list reads the user's training rows, and a test
list their validation rows too. Each ranks the whole catalogue, less that history.

Shapes: B batch, U users, I items, T ranks.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import sparse
from torch import Tensor, nn

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.base import Losses, RankingModel
from raytrain.tasks import metrics
from raytrain.tasks.base import Task

TOP = 10
# From users and their histories to their lists [U, T] and the lists' scores.
Ranker = Callable[[ndarray, sparse.csr_array, int], tuple[ndarray, ndarray]]


class RankingObjective(nn.Module):
    def __init__(self, model: RankingModel, corpus: Corpus, rows: Rows) -> None:
        super().__init__()
        self.model, self.rows, self.history_UI = model, rows, corpus.interactions(corpus.train)

    def forward(self, positions_B: Tensor) -> Losses:
        """A row's history lacks its own item, and any other item under which its review stands."""
        rows = self.rows.take(positions_B.cpu().numpy())
        history_BI = self.history_UI[rows.user]
        own = rows.take(np.repeat(np.arange(rows.size), np.diff(history_BI.indptr)))
        same_review = (history_BI.data - 1 == own.review) & (own.review > 0)
        history_BI.data[(history_BI.indices == own.item) | same_review] = 0
        history_BI.eliminate_zeros()
        return self.model.losses(rows.user, history_BI, rows.item)


def score_lists(
    rank: Ranker, corpus: Corpus, history: Rows, held_out: Rows, user_U: ndarray, top: int = TOP
) -> tuple[ndarray, dict[str, ndarray]]:
    """The users' lists, and each list's metrics against its user's held-out items."""
    lists_UT, _ = rank(user_U, corpus.interactions(history)[user_U], top)
    relevant_UI = corpus.interactions(held_out)[user_U]
    hits_UT, relevant_U = metrics.hits(lists_UT, relevant_UI), np.diff(relevant_UI.indptr)
    return lists_UT, {
        "ndcg": metrics.ndcg(hits_UT, relevant_U),
        "hit_rate": metrics.hit_rate(hits_UT),
        "recall": metrics.recall(hits_UT, relevant_U),
    }


class Ranking(Task):
    name, results_file = "ranking", "ranking.csv"
    baseline, baseline_description = "popularity", "the items with the most training rows"
    loss, metric, higher_is_better = "loss", "ndcg", True
    test_keys = ("test_ndcg", "test_hit_rate", "test_recall", "coverage")

    def __init__(self) -> None:
        at_top = {"ndcg": f"NDCG@{TOP}", "hit_rate": f"hit rate@{TOP}", "recall": f"recall@{TOP}"}
        self.labels = at_top | {"loss": "loss", "coverage": "coverage"}

    def objective(self, model: RankingModel, corpus: Corpus, rows: Rows) -> nn.Module:
        return RankingObjective(model, corpus, rows)

    def loss_scale(self, corpus: Corpus) -> float:
        return math.log(1 + len(corpus.items))

    def validation_scores(self, model: RankingModel, corpus: Corpus, share: slice = slice(None)) -> ndarray:
        user_U = np.unique(corpus.valid.user)[share]
        return score_lists(model.rank, corpus, corpus.train, corpus.valid, user_U)[1][self.metric]

    def test_predictions(self, model: RankingModel, corpus: Corpus) -> pd.DataFrame:
        """Each test user's list, with its metrics."""
        user_U, history = np.unique(corpus.test.user), Rows.joined(corpus.train, corpus.valid)
        lists_UT, scores = score_lists(model.rank, corpus, history, corpus.test, user_U)
        item_ids = corpus.items.to_numpy(zero_copy_only=False)
        lists = [item_ids[items_T[items_T > 0]] for items_T in lists_UT]
        return pd.DataFrame({"user": corpus.users.take(user_U).to_pandas(), "items": lists, **scores})

    def test_scores(self, model: RankingModel, corpus: Corpus, predictions: pd.DataFrame) -> dict[str, float]:
        means = {f"test_{name}": float(predictions[name].mean()) for name in ("ndcg", "hit_rate", "recall")}
        listed = np.concatenate(predictions["items"].tolist())
        return means | {"coverage": metrics.coverage(listed, len(corpus.items) - 1)}

    def unit_scores(self, predictions: pd.DataFrame) -> ndarray:
        return predictions[self.metric].to_numpy()
