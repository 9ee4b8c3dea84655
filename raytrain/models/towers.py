"""DeepCoNN's towers: each turns one side of a pair into features.

Shapes: B batch, R reviews a history, U documents of the batch, L words a document, F features.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from raytrain.data.corpus import Corpus
from raytrain.ops.embeddings import EmbeddingTable
from raytrain.ops.histories import Texts
from raytrain.ops.recurrent import final_states
from raytrain.ops.windows import window_maxima
from raytrain.ops.words import Words
from raytrain.settings import TextSettings, Width

TowerKind = Literal["cnn", "lstm", "gru", "tfidf", "id"]


class DocumentSettings(TextSettings):
    """Of a model that joins a history's reviews into one document."""

    document_words: int = Field(500, ge=1, le=100_000)
    filters: Width = 50  # or a recurrent tower's units


class TowerSettings(DocumentSettings):
    filter_width: int = Field(3, ge=1, le=100)
    stride: int = Field(1, ge=1)
    user_tower: TowerKind = "cnn"
    item_tower: TowerKind = "cnn"
    tower_size: Width = 32  # of the dense layer that ends a tower


class CnnTower(nn.Module):
    def __init__(self, settings: TowerSettings) -> None:
        super().__init__()
        self.conv = nn.Conv1d(settings.word_dim, settings.filters, settings.filter_width, settings.stride)

    def forward(self, documents: Texts, words: EmbeddingTable) -> Tensor:
        features_UF = window_maxima(self.conv, words(documents.words_W), documents.tokens_UL).relu()
        return documents.in_slots(features_UF)


class RecurrentTower(nn.Module):
    def __init__(self, settings: TowerSettings, kind: type[nn.LSTM | nn.GRU]) -> None:
        super().__init__()
        self.cell = kind(settings.word_dim, settings.filters)
        # Each unit starts with a memory of up to a document's length (Tallec and Ollivier's chrono start).
        # Otherwise the last state recalls only the last few words, and learns next to nothing.
        biases = self.cell.get_parameter("bias_hh_l0").data.view(-1, settings.filters)
        biases[1] = torch.empty(settings.filters).uniform_(1, settings.document_words).log()
        if kind is nn.LSTM:
            biases[0] = -biases[1]

    def forward(self, documents: Texts, words: EmbeddingTable) -> Tensor:
        return documents.in_slots(final_states(self.cell, words(documents.words_W), documents.tokens_UL))


class TfidfTower(nn.Module):
    """A linear layer on the document's TF-IDF vector of unit length."""

    idf: Tensor

    def __init__(self, corpus: Corpus, settings: TowerSettings) -> None:
        super().__init__()
        assert corpus.text is not None
        self.weights = EmbeddingTable(len(corpus.words), settings.filters, scale=0.1)
        counts = corpus.text.word_counts(np.setdiff1d(corpus.train.review, 0), len(corpus.words))
        idf = np.log((1 + counts.shape[0]) / (1 + counts.count_nonzero(0))) + 1
        self.register_buffer("idf", torch.tensor([0, *idf[1:]], dtype=torch.float32))

    def forward(self, documents: Texts, words: EmbeddingTable) -> Tensor:
        tokens_UL = documents.tokens_UL.contiguous()
        idf_UL = (self.idf if documents.words_W is None else self.idf[documents.words_W])[tokens_UL]
        ordered_UL = tokens_UL.sort(1).values
        first_UL, end_UL = (torch.searchsorted(ordered_UL, tokens_UL, right=right) for right in (False, True))
        counts_UL = end_UL - first_UL
        length_U1 = (counts_UL * idf_UL.square()).sum(1, keepdim=True).sqrt().clamp(min=1)
        return documents.in_slots(Words(self.weights(documents.words_W), tokens_UL).pool(idf_UL / length_U1))


class IdTower(nn.Module):
    """A learned vector in place of the text, and zeros for anyone not in the training rows."""

    def __init__(self, known: int, settings: TowerSettings) -> None:
        super().__init__()
        self.table = EmbeddingTable(1 + known, settings.filters, scale=0.01)

    def forward(self, own_B: Tensor) -> Tensor:
        return self.table(own_B * (own_B < len(self.table.weight)))


def tower(kind: str, known: int, corpus: Corpus, settings: TowerSettings) -> nn.Module:
    match kind:
        case "cnn":
            return CnnTower(settings)
        case "lstm" | "gru":
            return RecurrentTower(settings, nn.LSTM if kind == "lstm" else nn.GRU)
        case "tfidf":
            return TfidfTower(corpus, settings)
    return IdTower(known, settings)
