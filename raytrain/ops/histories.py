"""The reviews that a batch of rows may read.

Shapes: S sides (user, item), B batch, R reviews a history, U reviews of the batch, L words a review,
W words of the batch, X features of a row.
"""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raytrain import ops
from raytrain.data.corpus import Corpus, Rows
from raytrain.ops import kernels


def shared(array: np.ndarray) -> Tensor:
    """A tensor on the array's own memory, which may be the read-only copy that a node's trials share."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.from_numpy(array)


class Batch(NamedTuple):
    user_B: Tensor
    item_B: Tensor
    review_B: Tensor
    features_BX: Tensor  # a model's own; most have none

    @classmethod
    def of(cls, rows: Rows, device: torch.device) -> "Batch":
        user_B, item_B, review_B = (shared(column).to(device, torch.long) for column in rows[:3])
        return cls(user_B, item_B, review_B, torch.empty(rows.size, 0, device=device))

    def take(self, positions: Tensor | slice) -> "Batch":
        return Batch(*(column[positions] for column in self))


class Histories(NamedTuple):
    slots_SBR: Tensor  # which of the U reviews is in each place, latest first
    present_SBR: Tensor
    tokens_UL: Tensor  # numbers among the W words; 0 is padding
    words_W: Tensor | None  # their rows in the word table; None if they are the whole table


class HistoryReader(nn.Module):
    """Holds a corpus's text on the model's device, outside its weights."""

    tokens: Tensor
    token_offsets: Tensor
    history: Tensor
    history_offsets: Tensor

    def __init__(self, corpus: Corpus, max_reviews: int) -> None:
        super().__init__()
        assert corpus.text is not None
        for name, array in corpus.text._asdict().items():
            self.register_buffer(
                name, shared(array if len(array) else np.zeros(1, array.dtype)), persistent=False
            )
        self.first_item = len(corpus.users)
        self.vocabulary = len(corpus.words)
        # No shape is larger than the corpus can fill.
        self.max_reviews = min(max_reviews, max(int(np.diff(corpus.text.history_offsets).max()), 1))
        self.max_words = max(int(np.diff(corpus.text.token_offsets).max()), 1)

    def reviews(self, batch: Batch) -> Tensor:
        """The review numbers [S, B, R] of each row's histories, without the row's own; 0 is padding."""
        owner_SB = torch.stack([batch.user_B, batch.item_B + self.first_item])
        latest = _ragged_rows(self.history, self.history_offsets, owner_SB, self.max_reviews + 1)
        # Older reviews move up into the hidden one's place, so that nothing shows that it was there.
        moved = (latest[..., :-1] == batch.review_B[:, None]).cumsum(-1) > 0
        return torch.where(moved, latest[..., 1:], latest[..., :-1]).long()

    def forward(self, batch: Batch) -> Histories:
        reviews_SBR = self.reviews(batch)
        if ops.padded(reviews_SBR):
            slots_SBR = torch.arange(reviews_SBR.numel(), device=reviews_SBR.device).view_as(reviews_SBR)
            tokens_UL = _ragged_rows(self.tokens, self.token_offsets, reviews_SBR.flatten(), self.max_words)
            return Histories(slots_SBR, reviews_SBR > 0, tokens_UL, None)
        reviews_U, slots_SBR = reviews_SBR.unique(return_inverse=True)
        starts_U = self.token_offsets[reviews_U]
        lengths_U = self.token_offsets[reviews_U + 1] - starts_U
        tokens_UL = torch.zeros(len(reviews_U), self.max_words, dtype=torch.int32)
        words_W = kernels.renumber_words(
            *kernels.arrays(self.tokens, starts_U, lengths_U), self.vocabulary, tokens_UL.numpy()
        )
        return Histories(slots_SBR, reviews_SBR > 0, tokens_UL, torch.from_numpy(words_W))


def _ragged_rows(values: Tensor, offsets: Tensor, rows: Tensor, width: int) -> Tensor:
    positions = offsets[rows][..., None] + torch.arange(width, device=rows.device)
    return values[positions.clamp(max=len(values) - 1)] * (positions < offsets[rows + 1][..., None])
