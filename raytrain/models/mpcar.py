"""MPCAR: multi-pointer co-attention over reviews, fused with ID embeddings.

Shapes: S sides (user, item), B batch, F review features, K ID factors.
"""

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.layers import FactorisationMachine, IdEmbedding
from raytrain.models.pointers import PointerModel, PointerSettings
from raytrain.ops.histories import Batch
from raytrain.settings import Dropout, Width


class MpcarSettings(PointerSettings):
    factors: Width = 16
    dropout: Dropout = 0.5


class GatedFusion(nn.Module):
    """Joins review features and an ID embedding (equations 9 and 10)."""

    def __init__(self, features: int, factors: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, factors)

    def forward(self, reviews_SBF: Tensor, id_SBK: Tensor) -> Tensor:
        gate_SBK = 1 - torch.sigmoid(self.project(reviews_SBF) * id_SBK)
        return torch.cat([gate_SBK, reviews_SBF, id_SBK], dim=-1)


class Concatenation(nn.Module):
    def forward(self, reviews_SBF: Tensor, id_SBK: Tensor) -> Tensor:
        return torch.cat([reviews_SBF, id_SBK], dim=-1)


class Mpcar(PointerModel):
    Settings = MpcarSettings
    gated = True

    def __init__(self, corpus: Corpus, settings: MpcarSettings) -> None:
        super().__init__(corpus, settings)
        features, factors = settings.pointers * settings.word_dim, settings.factors
        self.ids = IdEmbedding(corpus.metadata, factors)
        self.fuse = GatedFusion(features, factors) if self.gated else Concatenation()
        self.dropout = nn.Dropout(settings.dropout)
        self.machine = FactorisationMachine(2 * (self.gated * factors + features + factors))
        # With weight on the IDs from the first step, they learn biases before the text overfits.
        self.machine.linear.weight.data.view(2, -1)[:, -factors:] = 3 / factors**0.5

    def score(self, batch: Batch) -> Tensor:
        user_BF, item_BF = self.dropout(self.fuse(self.read(batch), self.ids(batch)))
        return self.machine(torch.cat([user_BF, item_BF], dim=1))


class MpcarWithoutGate(Mpcar):
    """The paper's ablation, MPCAR-RG."""

    gated = False
