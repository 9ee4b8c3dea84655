"""A search space: a range or a list of choices for each setting."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from raytrain.settings import Checked, Settings


class Range(Checked):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 on a log scale")
        return self


Dimension = Annotated[
    Annotated[Range, Tag("range")] | Annotated[list[Any], Field(min_length=1), Tag("choices")],
    Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "choices"),
]
Space = dict[str, Dimension]


def setting_type(key: str) -> Any:
    return Settings.model_fields[key].annotation


def contains(dimension: Dimension, value: Any) -> bool:
    return dimension.low <= value <= dimension.high if isinstance(dimension, Range) else value in dimension


def discrete_values(space: Space) -> dict[str, Sequence[Any]] | None:
    """Each setting's distinct values, or None if some setting is continuous."""
    values: dict[str, Sequence[Any]] = {}
    for key, dimension in space.items():
        if not isinstance(dimension, Range):
            values[key] = list(dict.fromkeys(dimension))
        elif setting_type(key) is int:
            values[key] = range(int(dimension.low), int(dimension.high) + 1)
        elif dimension.low == dimension.high:
            values[key] = [dimension.low]
        else:
            return None
    return values


def distinct_trials(space: Space, defaults: Settings) -> float:
    """How many different trials a study can run: the points of its space, and the model's defaults."""
    if (values := discrete_values(space)) is None:
        return math.inf
    outside = not all(contains(dimension, getattr(defaults, key)) for key, dimension in space.items())
    return math.prod(map(len, values.values())) + outside
