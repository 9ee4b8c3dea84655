"""Predictions, and their errors."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from raytrain.data.corpus import Rows
from raytrain.models.base import Model, StarModel, TowerModel
from raytrain.ops.histories import Batch

EVALUATION_BATCH = 512


def _in_batches(output: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
    starts = range(0, len(batch.user_B), EVALUATION_BATCH)
    return torch.cat([output(batch.take(slice(start, start + EVALUATION_BATCH))) for start in starts])


def _by_item(output: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
    """Pairs of one item go together, since a batch reads each of its reviews once."""
    order = batch.item_B.argsort(stable=True)
    return _in_batches(output, batch.take(order))[order.argsort()]


def _side(model: TowerModel, side: int, batch: Batch) -> Tensor:
    """Encodes each user or item once, and again for each of its own reviews that must be hidden."""
    keys = (batch[side] << 32 | batch.review_B).cpu().numpy()
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    distinct = batch.take(torch.from_numpy(first))
    return _in_batches(lambda part: model.encode(side, part, model.reader.reviews(part)[side]), distinct)[
        places
    ]


def predict(model: Model, rows: Rows) -> np.ndarray:
    """The model's rating for each row, clipped to the scale."""
    return unclipped(model, rows).clip(model.facts.lowest, model.facts.highest)


@torch.no_grad()
def unclipped(model: Model, rows: Rows) -> np.ndarray:
    if not rows.size:
        return np.empty(0)
    batch, facts = model.eval().batch(rows), model.facts
    if isinstance(model, TowerModel):
        scores = model.join(batch, _side(model, 0, batch), _side(model, 1, batch))
    else:
        scores = _by_item(model.score, batch)
    return facts.mean + facts.spread * scores.cpu().double().numpy()


@torch.no_grad()
def probabilities(model: StarModel, rows: Rows) -> np.ndarray:
    """Each row's probability of each of `model.levels`."""
    return _by_item(model.distribution, model.eval().batch(rows)).cpu().double().numpy()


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
