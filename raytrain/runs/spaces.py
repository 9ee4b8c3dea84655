"""What can be said of a search space without sampling it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from raytrain.settings import Dimension, Range, Space


def contains(dimension: Dimension, value: Any) -> bool:
    return dimension.low <= value <= dimension.high if isinstance(dimension, Range) else value in dimension


def discrete_values(space: Space, defaults: Mapping[str, Any]) -> dict[str, Sequence[Any]] | None:
    """Each setting's distinct values, or None if some setting is continuous."""
    values: dict[str, Sequence[Any]] = {}
    for key, dimension in space.items():
        if not isinstance(dimension, Range):
            values[key] = [value for n, value in enumerate(dimension) if value not in dimension[:n]]
        elif isinstance(defaults[key], int):
            values[key] = range(int(dimension.low), int(dimension.high) + 1)
        elif dimension.low == dimension.high:
            values[key] = [dimension.low]
        else:
            return None
    return values


def distinct_trials(space: Space, defaults: Mapping[str, Any]) -> float:
    """How many different trials a study can run: the points of its space, and the model's defaults."""
    if (values := discrete_values(space, defaults)) is None:
        return math.inf
    outside = not all(contains(dimension, defaults[key]) for key, dimension in space.items())
    return math.prod(map(len, values.values())) + outside


def largest_batch(space: Space) -> dict[str, Any]:
    """The searched settings under which a batch takes the most memory."""
    sizes = {key: space[key] for key in ("batch_size", "max_reviews") if key in space}
    return {key: size.high if isinstance(size, Range) else max(size) for key, size in sizes.items()}
