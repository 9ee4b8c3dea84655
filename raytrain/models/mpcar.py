"""MPCAR: multi-pointer co-attention over reviews, fused with ID embeddings.

Shapes: S sides (user, item), B batch, W words of the batch, D word features, F review features,
K ID factors.
"""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.base import TextModel
from raytrain.models.layers import FactorisationMachine, IdEmbedding
from raytrain.models.pointers import ReviewPointers, WordCoAttention, review_vectors
from raytrain.ops.histories import Batch
from raytrain.settings import Settings


class GatedFusion(nn.Module):
    """Joins review features and an ID embedding (equations 9 and 10)."""

    def __init__(self, features: int, factors: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, factors)

    def forward(self, reviews_SBF: Tensor, id_SBK: Tensor) -> Tensor:
        gate_SBK = 1 - torch.sigmoid(self.project(reviews_SBF) * id_SBK)
        return torch.cat([gate_SBK, reviews_SBF, id_SBK], dim=-1)


class Mpcar(TextModel):
    uses = TextModel.uses | {"pointers", "pointer_noise", "factors"}
    defaults: ClassVar[dict[str, Any]] = {"dropout": 0.5}

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__(corpus, settings)
        features = settings.pointers * settings.word_dim
        self.point = ReviewPointers(settings)
        self.attend = WordCoAttention(settings)
        self.ids = IdEmbedding(corpus.facts, settings.factors)
        self.fuse = GatedFusion(features, settings.factors)
        self.dropout = nn.Dropout(settings.dropout)
        self.machine = FactorisationMachine(2 * (features + 2 * settings.factors))
        # With weight on the IDs from the first step, they learn biases before the text overfits.
        self.machine.linear.weight.data.view(2, -1)[:, -settings.factors :] = 3 / settings.factors**0.5

    def score(self, batch: Batch) -> Tensor:
        histories = self.reader(batch)
        words_WD = self.words(histories.words_W)
        pointers = self.point(histories, review_vectors(histories, words_WD))
        user_BF, item_BF = self.dropout(self.fuse(self.attend(pointers, words_WD), self.ids(batch)))
        return self.machine(torch.cat([user_BF, item_BF], dim=1))
