"""The processes that train one model together under DDP, and how they divide its rows."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


@dataclass(frozen=True)
class Replica:
    """One of the processes. A single one needs no process group."""

    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def share(self) -> slice:
        return slice(self.rank, None, self.world_size)

    def wrap(self, module: nn.Module) -> nn.Module:
        if self.world_size == 1:
            return module
        # The buffers are the corpus, which every rank already has.
        return DistributedDataParallel(module, broadcast_buffers=False)

    def all_reduce(self, *values: float) -> list[float]:
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        if self.world_size > 1:
            dist.all_reduce(totals)
        return totals.tolist()

    def schedule(self, all_rows: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
        """An epoch's positions in this replica's share of `all_rows`, a line for each step.

        The slots of each global batch are assigned round-robin, so every row is used once, all replicas
        take the same number of steps, and their batches add up to `batch_size`. Spare slots hold -1.
        """
        batch_size = min(batch_size, all_rows)
        step, slot = np.divmod(np.arange(self.rank, all_rows, self.world_size), batch_size)
        positions = np.full((-(-all_rows // batch_size), -(-batch_size // self.world_size)), -1)
        positions[step, slot // self.world_size] = rng.permutation(len(step))
        return positions
