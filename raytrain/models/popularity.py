"""The baseline of ranking: the items with the most training rows, less those in the user's history.

Shapes: I items, B users, T ranks.
"""

import numpy as np
from numpy import ndarray

from raytrain.data.choices import Choices
from raytrain.data.corpus import Corpus
from raytrain.models.base import Eligible, Lists, RankingModel, SolvedModel
from raytrain.settings import ModelSettings


class Popularity(SolvedModel, RankingModel):
    corpus_parts = ()

    def __init__(self, corpus: Corpus, settings: ModelSettings, counts_I: ndarray | None = None) -> None:
        super().__init__(corpus, settings)
        self.counts_I = (
            np.bincount(corpus.train.item, minlength=len(corpus.items)) if counts_I is None else counts_I
        )
        self.ranking_I = np.argsort(-self.counts_I, kind="stable")

    def top_items(self, choices: Choices, eligible: Eligible, top: int) -> Lists:
        item_BT = eligible.first(self.ranking_I, top)
        return Lists(item_BT, self.counts_I[item_BT])

    def users_at_once(self, items: int, top: int) -> int:
        return 1024
