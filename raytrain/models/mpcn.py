"""MPCN: multi-pointer co-attention over reviews, with no IDs.

Shapes: S sides (user, item), B batch, U reviews of the batch, W words of the batch, D word features.
"""

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.base import Precomputed
from raytrain.models.layers import FactorisationMachine
from raytrain.models.pointers import PointerModel, PointerSettings
from raytrain.ops.histories import Batch


class Mpcn(PointerModel):
    def __init__(self, corpus: Corpus, settings: PointerSettings) -> None:
        super().__init__(corpus, settings)
        self.max_reviews = settings.max_reviews
        self.dense = nn.Linear((settings.pointers + 1) * settings.word_dim, settings.word_dim)
        self.dropout = nn.Dropout(settings.dropout)
        self.machine = FactorisationMachine(2 * settings.word_dim)

    def precompute(self) -> Precomputed:
        """It sums every review's words, so it has none to skip."""
        return {}

    def score(self, batch: Batch) -> Tensor:
        pointers, words_WD, reviews_UD = self.choose_reviews(batch)
        # The constant brings the sum to the size of the pointers' outputs.
        total_SBD = pointers.histories.in_slots(reviews_UD).sum(2) / self.max_reviews
        joined = torch.cat([self.attend(pointers, words_WD), total_SBD], dim=2)
        user_BD, item_BD = self.dropout(self.dense(joined).relu())
        return self.machine(torch.cat([user_BD, item_BD], dim=1))
