"""The baseline of ranking: the items with the most training rows, less those in the user's history.

Shapes: B users, I items, C candidates, T ranks.
"""

import numpy as np
from numpy import ndarray
from scipy import sparse

from raytrain.data.corpus import Corpus
from raytrain.models.base import Precomputed, RankingModel, SolvedModel
from raytrain.settings import ModelSettings


class Popularity(SolvedModel, RankingModel):
    corpus_parts = ()

    def __init__(self, corpus: Corpus, settings: ModelSettings) -> None:
        super().__init__(corpus, settings)
        self.counts_I = np.bincount(corpus.train.item, minlength=len(corpus.items))
        self.ranking_I = np.append(1 + np.argsort(-self.counts_I[1:], kind="stable"), 0)
        self.rank_I = self.ranking_I.argsort()

    def top_items(
        self, user_B: ndarray, history_BI: sparse.csr_array, top: int, precomputed: Precomputed
    ) -> tuple[ndarray, ndarray]:
        # A history cannot push a list further down the ranking than by its own length.
        candidates_C = self.ranking_I[: top + np.diff(history_BI.indptr).max()]
        user, item = history_BI.nonzero()
        chosen_BC, near = (
            np.zeros((len(user_B), len(candidates_C)), bool),
            self.rank_I[item] < len(candidates_C),
        )
        chosen_BC[user[near], self.rank_I[item[near]]] = True
        ranks_BT = chosen_BC.argsort(axis=1, kind="stable")[:, :top]
        items_BT = candidates_C[ranks_BT] * ~np.take_along_axis(chosen_BC, ranks_BT, axis=1)
        return items_BT, self.counts_I[items_BT]

    def users_at_once(self, history_BI: sparse.csr_array) -> int:
        return 1024
