"""Predictions, and their errors."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import stdtrit

from raytrain.data.corpus import Rows
from raytrain.models.base import Model, StarModel
from raytrain.ops.histories import Batch

EVALUATION_BATCH = 1024


@torch.no_grad()
def _in_batches(model: Model, rows: Rows, output: Callable[[Batch], torch.Tensor], *width: int) -> np.ndarray:
    model.eval()
    batch = model.batch(rows)
    outputs = torch.empty(rows.size, *width, device=batch.user_B.device)
    for start in range(0, rows.size, EVALUATION_BATCH):
        part = slice(start, start + EVALUATION_BATCH)
        outputs[part] = output(batch.take(part))
    return outputs.cpu().double().numpy()


def predict(model: Model, rows: Rows) -> np.ndarray:
    """The model's rating for each row, clipped to the scale."""
    return _in_batches(model, rows, model).clip(model.facts.lowest, model.facts.highest)


def probabilities(model: StarModel, rows: Rows) -> np.ndarray:
    """Each row's probability of each of `model.levels`."""
    return _in_batches(model, rows, model.distribution, len(model.levels))


def medians(model: StarModel, rows: Rows) -> np.ndarray:
    return model.levels[(probabilities(model, rows).cumsum(1) >= 0.5).argmax(1)]


def squared_errors(model: Model, rows: Rows) -> np.ndarray:
    return (predict(model, rows) - rows.rating) ** 2


def paired_interval(differences: np.ndarray, users: np.ndarray) -> tuple[float, float | None, float | None]:
    """The mean of per-row differences, and its 95% interval.

    One user's errors go together, so users, not rows, count as the independent draws.
    """
    mean = float(differences.mean())
    totals = np.bincount(np.unique(users, return_inverse=True)[1], differences - mean)
    draws = len(totals)
    if draws < 2:
        return mean, None, None
    error = np.sqrt((totals**2).sum() * draws / (draws - 1)) / len(differences)
    margin = float(stdtrit(draws - 1, 0.975) * error)
    return mean, mean - margin, mean + margin
