"""The errors of predictions."""

import numpy as np
from scipy.special import stdtrit

from raytrain.data.corpus import Rows
from raytrain.models.base import Model
from raytrain.training.evaluation import predict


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
