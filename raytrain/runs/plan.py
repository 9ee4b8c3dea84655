"""The studies of a sweep."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from pydantic import BaseModel, ConfigDict

from raytrain.data.sources import Source, find_sources
from raytrain.messages import InputError
from raytrain.models import BASELINE, model_class
from raytrain.runs.config import Axis, Config
from raytrain.runs.spaces import Range, Space, distinct_trials
from raytrain.settings import Settings
from raytrain.training.job import Job

MAX_CELLS = 10_000


class Study(BaseModel):
    """One search, for the best settings of one model on one data set."""

    model_config = ConfigDict(frozen=True)

    source: Source
    model: str
    cell: dict[str, Any]  # its place on each axis of an experiment's grid
    settings: Settings  # the model's defaults, under whatever the user fixed
    space: Space
    trials: int
    again: str = ""  # for a retraining of the study's winner, which one it is

    @property
    def variant(self) -> str:
        return ",".join(f"{axis}={value}" for axis, value in self.cell.items())

    @property
    def label(self) -> str:
        return f"{self.model}@{self.variant}" if self.variant else self.model

    @property
    def key(self) -> str:
        return f"{self.source.name}/{self.label}/{self.again}".removesuffix("/")

    @property
    def solved(self) -> bool:
        return Job(self.model, self.settings).solved

    @property
    def rows(self) -> tuple[str, str | None, int]:
        """Equal for studies that are scored on the same rows."""
        return self.source.name, self.settings.split, self.settings.split_seed

    def job(self, searched: dict[str, Any]) -> Job:
        return Job(self.model, Settings.check(self.settings.model_dump() | searched))


def model_settings(model: str, fixed: dict[str, Any]) -> Settings:
    return Settings.check({**model_class(model).defaults, **fixed})


def plan(config: Config) -> list[Study]:
    if (cells := math.prod(map(len, config.grid.values()))) > MAX_CELLS:
        raise InputError(
            f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}. Use `search` instead."
        )
    studies = []
    for source, model in product(find_sources(config.data), dict.fromkeys([BASELINE, *config.models])):
        for cell, varied in _cells(config, model):
            fixed = config.model_settings.get(model, {}) | varied | config.settings
            space, settings = _space(config, model, fixed), model_settings(model, fixed)
            trials = int(min(config.trials, distinct_trials(space, settings)))
            studies.append(
                Study(source=source, model=model, cell=cell, settings=settings, space=space, trials=trials)
            )
    return studies


def _cells(config: Config, model: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each cell of the grid, with its settings. An axis that changes nothing for the model is left out."""
    free = model_class(model).uses - set(config.settings)
    axes = {name: _points(name, axis) for name, axis in config.grid.items()}
    axes = {name: points for name, points in axes.items() if any(free & set(p) for p in points.values())}
    for labels in product(*axes.values()):
        cell = dict(zip(axes, labels, strict=True))
        yield cell, {key: value for name, label in cell.items() for key, value in axes[name][label].items()}


def _points(name: str, axis: Axis) -> dict[Any, dict[str, Any]]:
    return axis if isinstance(axis, dict) else {_typed(name, value): {name: value} for value in axis}


def _space(config: Config, model: str, fixed: dict[str, Any]) -> Space:
    space = config.search | config.model_search.get(model, {})
    return {
        key: dimension if isinstance(dimension, Range) else [_typed(key, value) for value in dimension]
        for key, dimension in space.items()
        if key in model_class(model).uses and key not in fixed
    }


def _typed(key: str, value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    return getattr(Settings.check({key: value}), key)
