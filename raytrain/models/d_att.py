"""D-ATT: local and global attention over each side's document, and a dot product.

Shapes: B batch, R reviews a history, U documents of the batch, L words a document, W words of the batch,
D word features, F features.
"""

from typing import cast

import torch
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.models.base import TowerModel
from raytrain.models.towers import DocumentSettings
from raytrain.ops.histories import Batch, Texts
from raytrain.ops.windows import window_maxima, window_scores
from raytrain.settings import Count

LOCAL_WINDOW = 5
GLOBAL_WIDTHS = (2, 3, 4)


class DualAttentionSettings(DocumentSettings):
    patience: Count = 5  # a dot product of two small vectors starts slowly


class LocalAttention(nn.Module):
    """Weighs each word by the words around it, then applies filters of width one."""

    def __init__(self, settings: DualAttentionSettings) -> None:
        super().__init__()
        self.attention = nn.Conv1d(settings.word_dim, 1, LOCAL_WINDOW)
        self.conv = nn.Conv1d(settings.word_dim, settings.filters, 1)

    def forward(self, words_WD: Tensor, tokens_UL: Tensor) -> Tensor:
        gates_UL = window_scores(self.attention, words_WD, tokens_UL).sigmoid()
        return window_maxima(self.conv, words_WD, tokens_UL, gates_UL).tanh()


class GlobalAttention(nn.Module):
    """Gives each word one weight wherever it stands, then applies filters of several widths."""

    def __init__(self, settings: DualAttentionSettings) -> None:
        super().__init__()
        self.attention = nn.Linear(settings.word_dim, 1)
        self.convs = nn.ModuleList(nn.Conv1d(settings.word_dim, settings.filters, k) for k in GLOBAL_WIDTHS)

    def forward(self, words_WD: Tensor, tokens_UL: Tensor) -> Tensor:
        weighted_WD = words_WD * self.attention(words_WD).sigmoid()
        maxima = [window_maxima(cast(nn.Conv1d, conv), weighted_WD, tokens_UL) for conv in self.convs]
        return torch.cat(maxima, dim=1).tanh()


class Tower(nn.Module):
    def __init__(self, settings: DualAttentionSettings) -> None:
        super().__init__()
        self.near, self.far = LocalAttention(settings), GlobalAttention(settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.hidden = nn.Linear((1 + len(GLOBAL_WIDTHS)) * settings.filters, settings.filters)
        self.out = nn.Linear(settings.filters, settings.filters)

    def forward(self, documents: Texts, words_WD: Tensor) -> Tensor:
        tokens_UL = documents.tokens_UL
        features_UF = torch.cat([self.near(words_WD, tokens_UL), self.far(words_WD, tokens_UL)], dim=1)
        return self.out(self.dropout(self.hidden(self.dropout(documents.in_slots(features_UF))).relu()))


class DualAttention(TowerModel):
    Settings = DualAttentionSettings
    supports_cuda_graph = True

    def __init__(self, corpus: Corpus, settings: DualAttentionSettings) -> None:
        super().__init__(corpus, settings)
        self.document_words = settings.document_words
        self.towers = nn.ModuleList([Tower(settings), Tower(settings)])

    def encode(self, side: int, batch: Batch, reviews_BR: Tensor) -> Tensor:
        documents = self.reader.documents(reviews_BR, self.document_words)
        return self.towers[side](documents, self.words(documents.words_W))

    def join(self, batch: Batch, user_BF: Tensor, item_BF: Tensor) -> Tensor:
        return (user_BF * item_BF).sum(1)
