"""Sums and dot products over the words of reviews, without a copy of each word's vector.

Shapes: S sides, B batch, P pointers, R reviews a history, U reviews of the batch, L words a review,
W words of the batch, D features.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from raytrain import ops
from raytrain.ops.histories import Texts
from raytrain.ops.kernels import arrays
from raytrain.ops.kernels import words as kernels
from raytrain.ops.kernels.vectors import rows


def look_up(table: Tensor, tokens: Tensor) -> Tensor:
    """`table[tokens]`, for a caller that masks the padding, whose look-ups are spread over all rows.

    A GPU sums one row's gradients in sequence, and with all the padding in row 0 that took half the step.
    """
    anywhere = torch.arange(tokens.numel(), device=tokens.device, dtype=tokens.dtype) % len(table)
    return F.embedding(torch.where(tokens > 0, tokens, anywhere.view(tokens.shape)), table)


def take(values: Tensor, positions: Tensor) -> Tensor:
    """`values.gather(-1, positions)`, such that a seeded run repeats exactly.

    A GPU adds up their gradients in any order. In double precision the order no longer shows.
    """
    if not ops.padded(values):
        return values.gather(-1, positions)
    return values.double().gather(-1, positions).to(values.dtype)


class Pointers(NamedTuple):
    """Hard choices among a history's reviews, whose gradient goes to the soft choice (straight through)."""

    histories: Texts
    chosen_SBP: Tensor  # among the U reviews
    tokens_SBPL: Tensor
    soft_SBPR: Tensor | None  # None outside training


class Words:
    """The vectors `table[tokens]`, or their ReLU, for reviews of any batch shape [..., L]."""

    def __init__(
        self, table_WD: Tensor, tokens: Tensor, pointers: Pointers | None = None, rectified: bool = False
    ) -> None:
        self.tokens, self.pointers, self.rectified = tokens, pointers, rectified
        self.soft_SBPR = pointers.soft_SBPR if pointers else None
        self.raw_WD = table_WD.detach()
        if ops.padded(tokens):
            self.vectors = self._look_up(table_WD)
        else:
            self.table_WD = table_WD.relu() if rectified else table_WD

    @classmethod
    def chosen(cls, table_WD: Tensor, pointers: Pointers, rectified: bool = False) -> "Words":
        return cls(table_WD, pointers.tokens_SBPL, pointers, rectified)

    def pool(self, weights: Tensor) -> Tensor:
        """The weighted sum of each review's words: [..., L] to [..., D]."""
        if ops.padded(self.tokens):
            return (self.vectors * weights[..., None]).sum(-2)
        return _Pool.apply(self.table_WD, weights, self.soft_SBPR, self)

    def dot(self, queries: Tensor) -> Tensor:
        """Each word's product with its review's query: [..., D] to [..., L]."""
        if ops.padded(self.tokens):
            return (self.vectors * queries[..., None, :]).sum(-1)
        return _Dot.apply(self.table_WD, queries, self.soft_SBPR, self)

    def _look_up(self, table_WD: Tensor) -> Tensor:
        vectors = look_up(table_WD, self.tokens)
        if self.pointers and self.soft_SBPR is not None:
            histories = self.pointers.histories
            others_SBRLD = F.embedding(histories.tokens_UL[histories.slots], self.raw_WD)
            zero_SBPR = self.soft_SBPR - self.soft_SBPR.detach()
            vectors = vectors + (zero_SBPR @ others_SBRLD.flatten(3)).view_as(vectors)
        return (vectors.relu() if self.rectified else vectors) * (self.tokens > 0)[..., None]


def _pool(tokens: Tensor, weights: Tensor, table_WD: Tensor) -> Tensor:
    out = table_WD.new_zeros(*tokens.shape[:-1], table_WD.shape[1])
    kernels.pool(*arrays(tokens.flatten(0, -2), weights.flatten(0, -2)), *rows(table_WD, out))
    return out


def _dot(tokens: Tensor, vectors: Tensor, table_WD: Tensor) -> Tensor:
    out = table_WD.new_zeros(tokens.shape)
    kernels.dot(*arrays(tokens.flatten(0, -2)), *rows(vectors, table_WD), *arrays(out.flatten(0, -2)))
    return out


def _word_gradients(ctx: Any, weights: Tensor, vectors: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """The table's and the pointers' gradient, when each word's is its weight times its review's vector."""
    words: Words = ctx.words
    to_table_WD = to_soft_SBPR = None
    if ctx.needs_input_grad[0]:
        to_table_WD = torch.zeros_like(words.raw_WD)
        kernels.spread(
            *arrays(words.tokens.flatten(0, -2), weights.flatten(0, -2)), *rows(vectors, to_table_WD)
        )
    if ctx.needs_input_grad[2] and words.pointers and words.soft_SBPR is not None:
        histories = words.pointers.histories
        to_soft_SBPR = vectors.new_zeros(words.soft_SBPR.shape)
        kernels.pointer_gradient(
            *arrays(words.tokens.flatten(0, 1), weights.flatten(0, 1)),
            *rows(vectors, words.raw_WD),
            words.rectified,
            *arrays(histories.slots.flatten(0, 1), histories.tokens_UL, to_soft_SBPR.flatten(0, 1)),
        )
    return to_table_WD, to_soft_SBPR


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table_WD: Tensor, weights: Tensor, soft_SBPR: Tensor | None, words: Words
    ) -> Tensor:
        ctx.words = words
        ctx.save_for_backward(table_WD, weights)
        return _pool(words.tokens, weights, table_WD)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        table_WD, weights = ctx.saved_tensors
        to_table_WD, to_soft_SBPR = _word_gradients(ctx, weights, gradient)
        to_weights = _dot(ctx.words.tokens, gradient, table_WD) if ctx.needs_input_grad[1] else None
        return to_table_WD, to_weights, to_soft_SBPR, None


class _Dot(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table_WD: Tensor, queries: Tensor, soft_SBPR: Tensor | None, words: Words
    ) -> Tensor:
        ctx.words = words
        ctx.save_for_backward(table_WD, queries)
        return _dot(words.tokens, queries, table_WD)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        table_WD, queries = ctx.saved_tensors
        to_table_WD, to_soft_SBPR = _word_gradients(ctx, gradient, queries)
        return to_table_WD, _pool(ctx.words.tokens, gradient, table_WD), to_soft_SBPR, None
