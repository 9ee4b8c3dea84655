"""MPCN: multi-pointer co-attention over reviews, with no IDs.

Shapes: S sides (user, item), B batch, U reviews of the batch, W words of the batch, D word features.
"""

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.base import TextModel
from raytrain.models.layers import FactorisationMachine
from raytrain.models.pointers import ReviewPointers, WordCoAttention, review_vectors
from raytrain.ops.histories import Batch
from raytrain.settings import Settings


class Mpcn(TextModel):
    uses = TextModel.uses | {"pointers", "pointer_noise"}

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__(corpus, settings)
        self.max_reviews = settings.max_reviews
        self.point = ReviewPointers(settings)
        self.attend = WordCoAttention(settings)
        self.dense = nn.Linear((settings.pointers + 1) * settings.word_dim, settings.word_dim)
        self.dropout = nn.Dropout(settings.dropout)
        self.machine = FactorisationMachine(2 * settings.word_dim)

    def score(self, batch: Batch) -> Tensor:
        histories = self.reader(self.reader.reviews(batch))
        words_WD = self.words(histories.words_W)
        reviews_UD = review_vectors(histories, words_WD)
        # The constant brings the sum to the size of the pointers' outputs.
        total_SBD = histories.placed(reviews_UD).sum(2) / self.max_reviews
        joined = torch.cat([self.attend(self.point(histories, reviews_UD), words_WD), total_SBD], dim=2)
        user_BD, item_BD = self.dropout(self.dense(joined).relu())
        return self.machine(torch.cat([user_BD, item_BD], dim=1))
