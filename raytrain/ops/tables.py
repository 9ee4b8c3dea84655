"""Tables of word and ID vectors, and the Adam that moves only the rows that a step used."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain import ops
from raytrain.ops.kernels import arrays
from raytrain.ops.kernels.rows import move_rows
from raytrain.settings import Settings

ADAM_FADING, RMSPROP_FADING, EPSILON = 0.999, 0.9, 1e-8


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
    Without `adam` it is RMSprop: the same, with a shorter memory and no correction for the first steps.
    """

    def __init__(self, table: Table, learning_rate: float, weight_decay: float, adam: bool = True) -> None:
        self.adam, self.fading = adam, ADAM_FADING if adam else RMSPROP_FADING
        table.sparse = not ops.padded(table.weight)
        self.weight, self.learning_rate, self.weight_decay = table.weight, learning_rate, weight_decay
        self.squares = torch.zeros_like(self.weight)
        self.moved_at = torch.zeros(len(self.weight), dtype=torch.long, device=self.weight.device)
        self.now = self.moved_at.new_zeros(())

    @torch.no_grad()
    def step(self) -> None:
        gradient, weight, squares = self.weight.grad, self.weight, self.squares
        assert gradient is not None
        self.now += 1
        correction = 1 / (1 - self.fading ** self.now.double()) if self.adam else 1
        if gradient.is_sparse:
            rates = self.learning_rate, self.weight_decay, self.fading, 1 - self.fading
            constants = weight.new_tensor([*rates, float(correction), EPSILON])
            used = arrays(gradient._indices()[0], gradient._values())
            move_rows(*used, int(self.now), *arrays(constants, self.moved_at, squares, weight))
            return
        rested = (self.now - self.moved_at) * gradient.any(1)
        self.moved_at += rested
        gradient.addcmul_(weight, rested[:, None].to(weight.dtype), value=self.weight_decay)
        squares.mul_(self.fading ** rested[:, None]).addcmul_(gradient, gradient, value=1 - self.fading)
        weight.addcdiv_(gradient, (squares * correction).sqrt_().add_(EPSILON), value=-self.learning_rate)

    def state(self) -> dict[str, Tensor]:
        return {"squares": self.squares, "moved_at": self.moved_at, "now": self.now}


def dense_parameters(model: nn.Module) -> list[nn.Parameter]:
    """The trained parameters other than tables."""
    tables = {module.weight for module in model.modules() if isinstance(module, Table)}
    return [p for p in model.parameters() if p.requires_grad and p not in tables]


def optimisers(model: nn.Module, settings: Settings) -> list[RowAdam | torch.optim.Optimizer]:
    """One for each trained table, and one for all other parameters."""
    rate, decay, adam = settings.learning_rate, settings.weight_decay, settings.optimiser == "adam"
    tables = [part for part in model.modules() if isinstance(part, Table) and part.weight.requires_grad]
    found: list[RowAdam | torch.optim.Optimizer] = [RowAdam(table, rate, decay, adam) for table in tables]
    if dense := dense_parameters(model):
        shared: dict[str, Any] = {"lr": rate, "weight_decay": decay, "capturable": dense[0].is_cuda}
        if adam:
            found.append(torch.optim.Adam(dense, fused=True, **shared))
        else:
            found.append(torch.optim.RMSprop(dense, alpha=RMSPROP_FADING, **shared))
    return found
