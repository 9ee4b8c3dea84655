"""Tables of word and ID vectors, and the Adam that moves only the rows that a step used."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain import ops

BETA2, EPSILON = 0.999, 1e-8  # Adam's usual values


class Table(nn.Embedding):
    """Row 0 is for padding and for unknown IDs. No training row gives it a gradient, so it stays zero."""

    def __init__(self, rows: int, width: int, scale: float) -> None:
        super().__init__(rows, width, _weight=torch.randn(rows, width) * scale)
        self.weight.data[0] = 0

    def forward(self, rows: Tensor | None) -> Tensor:
        """The given rows, or all of them."""
        return self.weight if rows is None else F.embedding(rows, self.weight, sparse=self.sparse)


class RowAdam:
    """Adam for a table, at the cost of the rows that a step used, whatever the size of the corpus.

    A row rests while its gradient is zero, and then catches up on the L2 decay and the fading of its
    second moment. It moves at once by what momentum would have spread over the next few steps, so a
    learning rate means what it does in dense Adam. The rule is the same on every device. Under DDP it
    sees the averaged gradient, so the rows that move are the union over the ranks.
    """

    def __init__(self, table: Table, learning_rate: float, weight_decay: float) -> None:
        table.sparse = not ops.padded(table.weight)
        self.weight, self.learning_rate, self.weight_decay = table.weight, learning_rate, weight_decay
        self.squares = torch.zeros_like(self.weight)
        self.moved_at = torch.zeros(len(self.weight), 1, dtype=torch.long, device=self.weight.device)
        self.now = self.moved_at.new_zeros(())

    @torch.no_grad()
    def step(self) -> None:
        gradient, state = self.weight.grad, (self.weight, self.squares, self.moved_at)
        assert gradient is not None
        self.now += 1
        if not gradient.is_sparse:
            self._move(gradient, *state)
            return
        gradient = gradient.coalesce()
        rows = gradient.indices()[0]
        parts = [whole.index_select(0, rows) for whole in state]
        self._move(gradient.values(), *parts)
        for whole, part in zip(state, parts, strict=True):
            whole.index_copy_(0, rows, part)

    def _move(self, gradient: Tensor, weight: Tensor, squares: Tensor, moved_at: Tensor) -> None:
        rested = (self.now - moved_at) * (gradient.abs().sum(1, keepdim=True) != 0)
        moved_at += rested
        gradient.addcmul_(weight, rested.to(weight.dtype), value=self.weight_decay)
        squares.mul_(BETA2**rested).addcmul_(gradient, gradient, value=1 - BETA2)
        size = (squares / (1 - BETA2**self.now)).sqrt_().add_(EPSILON)
        weight.addcdiv_(gradient, size, value=-self.learning_rate)


def dense_parameters(model: nn.Module) -> list[nn.Parameter]:
    """The trained parameters other than tables."""
    tables = {module.weight for module in model.modules() if isinstance(module, Table)}
    return [p for p in model.parameters() if p.requires_grad and p not in tables]


def optimisers(
    model: nn.Module, learning_rate: float, weight_decay: float
) -> list[RowAdam | torch.optim.Adam]:
    """One for each trained table, and fused Adam for all other parameters."""
    found: list[RowAdam | torch.optim.Adam] = [
        RowAdam(module, learning_rate, weight_decay)
        for module in model.modules()
        if isinstance(module, Table) and module.weight.requires_grad
    ]
    if dense := dense_parameters(model):
        found.append(
            torch.optim.Adam(
                dense, learning_rate, weight_decay=weight_decay, fused=True, capturable=dense[0].is_cuda
            )
        )
    return found
