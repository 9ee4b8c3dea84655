"""The processes that train one model together, and how they divide its rows."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from raytrain.data.corpus import Rows


@dataclass(frozen=True)
class Team:
    """One member's view. A team of one needs no process group."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def share(self, rows: Rows) -> Rows:
        return rows.take(slice(self.rank, None, self.size))

    def wrap(self, model: nn.Module) -> nn.Module:
        if self.size == 1:
            return model
        # The buffers are the corpus, which every rank already has.
        return DistributedDataParallel(model, broadcast_buffers=False)

    def total(self, *values: float) -> list[float]:
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        if self.size > 1:
            dist.all_reduce(totals)
        return totals.tolist()

    def schedule(self, all_rows: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
        """An epoch's positions in this member's share of `all_rows`, a line for each step.

        The places of each global batch are dealt round the team, so every row is used once, all members
        take the same number of steps, and their batches add up to `batch_size`. Spare places hold -1.
        """
        batch_size = min(batch_size, all_rows)
        step, place = np.divmod(np.arange(self.rank, all_rows, self.size), batch_size)
        positions = np.full((-(-all_rows // batch_size), -(-batch_size // self.size)), -1)
        positions[step, place // self.size] = rng.permutation(len(step))
        return positions
