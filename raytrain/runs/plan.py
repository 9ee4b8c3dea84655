"""The studies of a sweep."""

from dataclasses import dataclass
from typing import Any

from raytrain.data.sources import Source, find_sources
from raytrain.models import BASELINE, model_class
from raytrain.models.base import SolvedModel
from raytrain.runs.config import Config, Range, Space
from raytrain.settings import Settings
from raytrain.training.loop import Job


@dataclass(frozen=True)
class Study:
    """One search, for the best settings of one model on one data set."""

    source: Source
    model: str
    variant: str
    settings: Settings  # the model's defaults, under whatever the user fixed
    space: Space
    trials: int

    @property
    def label(self) -> str:
        return f"{self.model}@{self.variant}" if self.variant else self.model

    @property
    def key(self) -> str:
        return f"{self.source.name}/{self.label}"

    @property
    def solved(self) -> bool:
        return issubclass(model_class(self.model), SolvedModel)

    def job(self, searched: dict[str, Any]) -> Job:
        return Job(self.model, Settings.check(self.settings.model_dump() | searched))


def model_settings(model: str, fixed: dict[str, Any]) -> Settings:
    return Settings.check({**model_class(model).defaults, **fixed})


def plan(config: Config) -> list[Study]:
    studies = []
    for source in find_sources(config.data):
        for model in dict.fromkeys([BASELINE, *config.models]):
            space = _space(config, model)
            # With nothing to search, every trial would be the same one.
            trials = config.trials if space else 1
            studies.append(Study(source, model, "", model_settings(model, config.settings), space, trials))
    return studies


def _space(config: Config, model: str) -> Space:
    space = config.search | config.model_search.get(model, {})
    return {
        key: dimension if isinstance(dimension, Range) else [_typed(key, value) for value in dimension]
        for key, dimension in space.items()
        if key in model_class(model).uses and key not in config.settings
    }


def _typed(key: str, value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    return getattr(Settings.check({key: value}), key)
