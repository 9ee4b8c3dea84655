"""A model's outputs for many rows, in batches that share as much work as they can.

Shapes: B rows, I items, F features.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from raytrain.data.corpus import Rows, pair_keys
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


@torch.no_grad()
def encoded(model: TowerModel, side: int, batch: Batch) -> Tensor:
    """Encodes each user or item once, and again for each of its own reviews that must be hidden."""

    def encode(part: Batch) -> Tensor:
        return model.encode(side, part, model.reader.reviews(part)[side])

    keys = pair_keys(batch[side].cpu().numpy(), batch.review_B.cpu().numpy())
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return _in_batches(encode, batch.take(torch.from_numpy(first)))[places]


def predict(model: Model, rows: Rows) -> np.ndarray:
    """The model's rating for each row, clipped to the scale."""
    return unclipped(model, rows).clip(model.facts.lowest, model.facts.highest)


@torch.no_grad()
def unclipped(model: Model, rows: Rows, items_IF: Tensor | None = None) -> np.ndarray:
    """A tower model may be given every item's encoding, for rows that hide no review."""
    if not rows.size:
        return np.empty(0)
    batch, facts = model.eval().batch(rows), model.facts
    if isinstance(model, TowerModel):
        item_BF = encoded(model, 1, batch) if items_IF is None else items_IF[batch.item_B]
        scores = model.join(batch, encoded(model, 0, batch), item_BF)
    else:
        scores = _by_item(model.score, batch)
    return facts.mean + facts.spread * scores.cpu().double().numpy()


@torch.no_grad()
def probabilities(model: StarModel, rows: Rows) -> np.ndarray:
    """Each row's probability of each of `model.levels`."""
    return _by_item(model.distribution, model.eval().batch(rows)).cpu().double().numpy()


def medians(model: StarModel, rows: Rows) -> np.ndarray:
    return model.levels[(probabilities(model, rows).cumsum(1) >= 0.5).argmax(1)]
