"""DeepCoNN: a tower over the user's document and one over the item's, joined by a head.

Shapes: S sides (user, item), B batch, R reviews a history, F features.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.base import TowerModel
from raytrain.models.layers import FactorisationMachine
from raytrain.models.towers import IdTower, TowerKind, TowerSettings, tower
from raytrain.ops.histories import Batch
from raytrain.settings import Dropout, LearningRate, ModelSettings, Width


class DotProductHead(nn.Module):
    """A bias, a weight for each feature, and the dot product of the two sides."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, 1)
        nn.init.zeros_(self.linear.bias)

    def forward(self, features_BF: Tensor) -> Tensor:
        user_BF, item_BF = features_BF.chunk(2, dim=1)
        return self.linear(features_BF)[:, 0] + (user_BF * item_BF).mean(1)


class DeepConn(TowerModel):
    Settings: ClassVar[type[ModelSettings]] = TowerSettings
    supports_cuda_graph = True
    head_class: ClassVar[type[FactorisationMachine | DotProductHead]] = FactorisationMachine

    def __init__(self, corpus: Corpus, settings: TowerSettings) -> None:
        super().__init__(corpus, settings)
        kinds = settings.user_tower, settings.item_tower
        known = self.metadata.known_users, self.metadata.known_items
        if set(kinds) <= {"tfidf", "id"}:
            self.words.requires_grad_(False)
        self.document_words = settings.document_words
        self.towers = nn.ModuleList(
            tower(kind, size, corpus, settings) for kind, size in zip(kinds, known, strict=True)
        )
        self.dense = nn.ModuleList(nn.Linear(settings.filters, settings.tower_size) for _ in kinds)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = self.head_class(2 * settings.tower_size)

    def encode(self, side: int, batch: Batch, reviews_BR: Tensor) -> Tensor:
        if isinstance(self.towers[side], IdTower):
            features_BF = self.towers[side](batch.ids(side))
        else:
            documents = self.reader.documents(reviews_BR, self.document_words)
            features_BF = self.towers[side](documents, self.words)
        return self.dense[side](self.dropout(features_BF)).relu()

    def join(self, batch: Batch, user_BF: Tensor, item_BF: Tensor) -> Tensor:
        return self.head(self.dropout(torch.cat([user_BF, item_BF], dim=1)))


class DeepConnDot(DeepConn):
    head_class = DotProductHead


class LstmSettings(TowerSettings):
    user_tower: TowerKind = "lstm"
    item_tower: TowerKind = "lstm"
    filters: Width = 64
    tower_size: Width = 64
    learning_rate: LearningRate = 0.003
    dropout: Dropout = 0.5


class GruSettings(LstmSettings):
    user_tower: TowerKind = "gru"
    item_tower: TowerKind = "gru"


class DeepConnLstm(DeepConnDot):
    Settings = LstmSettings


class DeepConnGru(DeepConnDot):
    Settings = GruSettings
