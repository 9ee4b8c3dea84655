"""One step of training.

Shapes: N rows of this process, B its part of a batch.
"""

import numpy as np
import torch
from torch import Tensor

from raytrain.data.corpus import Rows
from raytrain.models.base import Model
from raytrain.ops.averaging import WeightAverage
from raytrain.ops.graphs import Replayed
from raytrain.ops.tables import dense_parameters, optimisers
from raytrain.settings import Settings
from raytrain.training.team import Team


class Step:
    """Trains on the rows at some positions. Position -1 is a blank row of no weight."""

    def __init__(self, model: Model, rows: Rows, settings: Settings, team: Team) -> None:
        self.parameters = list(model.parameters())
        self.optimisers = optimisers(model, settings)
        self.model = team.wrap(model)
        self.average = WeightAverage(dense_parameters(model) if model.averaged else [])
        rows = Rows(*(np.append(column, 0) for column in rows))
        self.rows = model.batch(rows)
        self.ratings_N = next(model.parameters()).new_tensor(rows.rating)
        # DDP averages over the team where a sum is wanted.
        self.scale = team.size / settings.batch_size
        self.variance = model.facts.spread**2
        self.squared_error = torch.zeros((), dtype=torch.float64, device=team.device)
        self.graph = Replayed() if team.device.type == "cuda" and team.size == 1 else None

    def through(self, schedule: np.ndarray) -> float:
        """Takes a step for each line of positions, and returns the rows' summed squared error."""
        self.squared_error.zero_()
        for positions_B in torch.from_numpy(schedule).to(self.squared_error.device):
            self.graph(self, positions_B) if self.graph else self(positions_B)
        return self.squared_error.item()

    def __call__(self, positions_B: Tensor) -> None:
        losses = self.model(self.rows.take(positions_B), self.ratings_N[positions_B])
        squared_error, loss = ((part_B * (positions_B >= 0)).sum() for part_B in losses)
        (loss * self.scale).backward()
        for optimiser in self.optimisers:
            optimiser.step()
        self.average.update()
        for parameter in self.parameters:
            parameter.grad = None
        self.squared_error += squared_error.detach() * self.variance
