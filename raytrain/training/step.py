"""One step of training.

Shapes: B this process's part of a batch.
"""

import numpy as np
import torch
from torch import Tensor

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.base import Model
from raytrain.ops.averaging import WeightAverage
from raytrain.ops.graphs import CudaGraphStep
from raytrain.settings import TrainingSettings
from raytrain.tasks import TASKS
from raytrain.training.distributed import Replica
from raytrain.training.optimisers import dense_parameters, optimisers


class Step:
    """Trains on the rows at some positions. Position -1 is a padding row of no weight."""

    def __init__(
        self, model: Model, corpus: Corpus, rows: Rows, settings: TrainingSettings, replica: Replica
    ) -> None:
        self.parameters = list(model.parameters())
        self.optimisers = optimisers(model, settings)
        padded = Rows(*(np.append(column, 0) for column in rows))
        self.objective = replica.wrap(TASKS[model.task].objective(model, corpus, padded))
        self.average = WeightAverage(dense_parameters(model) if model.averages_weights else [])
        # DDP averages over the replicas where a sum is wanted.
        self.scale = replica.world_size / settings.batch_size
        self.total_error = torch.zeros((), dtype=torch.float64, device=replica.device)
        graphed = model.supports_cuda_graph and replica.device.type == "cuda" and replica.world_size == 1
        self.graph = CudaGraphStep() if graphed else None

    def run(self, schedule: np.ndarray) -> float:
        """Takes a step for each line of positions, and returns the rows' summed training error."""
        self.total_error.zero_()
        for positions_B in torch.from_numpy(schedule).to(self.total_error.device):
            self.graph(self, positions_B) if self.graph else self(positions_B)
        return self.total_error.item()

    def __call__(self, positions_B: Tensor) -> None:
        error, loss = ((part_B * (positions_B >= 0)).sum() for part_B in self.objective(positions_B))
        (loss * self.scale).backward()
        for optimiser in self.optimisers:
            optimiser.step()
        self.average.update()
        for parameter in self.parameters:
            parameter.grad = None
        self.total_error += error.detach()
