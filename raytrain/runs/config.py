"""A command's config: flags over RAYTRAIN_* variables, over a config file, over the defaults."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from raytrain.messages import InputError, unknown
from raytrain.models import check_name
from raytrain.runs.files import read_config
from raytrain.runs.spaces import Dimension, Range, Space, setting_type
from raytrain.settings import Checked, CorpusSettings, Reading, Settings

# It becomes part of a folder's name.
Label = Annotated[str, Field(pattern=r"^[\w.+-]+$")]
# The values of the setting that the axis is named after, or named groups of settings.
Axis = Annotated[list[Any] | dict[Label, dict[str, Any]], Field(min_length=1)]


class Asha(Checked):
    grace_epochs: int = Field(ge=1)
    reduction: float = Field(gt=1)


class Config(Reading):
    title: str | None = None  # of the report
    data: list[str] = Field(default_factory=list)
    models: list[str]
    trials: int = Field(ge=1)  # for each study
    repeats: int = Field(0, ge=0)  # more seeds for each study's winner
    refit: bool = False  # retrain each winner on all rows, after it is scored
    at_once: int | None = Field(None, ge=1)  # the most trials that run together; none: all that fit
    workers: int = Field(1, ge=1)  # for each model
    trials_per_gpu: int = Field(1, ge=1)  # one-worker trials that share a card
    checkpoint_seconds: float = Field(10, ge=0)  # the least work between two checkpoints of a trial
    out: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)  # fixed, and so not searched
    model_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    grid: dict[Label, Axis] = Field(default_factory=dict)  # each cell is a study
    search: Space
    model_search: dict[str, Space]
    asha: Asha | None

    @property
    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(Reading.model_fields)))


# The keys that a RAYTRAIN_* variable can give.
VARIABLES = (
    "title", "trials", "repeats", "refit", "at_once", "workers", "trials_per_gpu", "checkpoint_seconds",
    "out", "encoding", "skip_bad_rows",
)  # fmt: skip


def resolve(file: str | Path | None, settings: Mapping[str, Any], **flags: Any) -> Config:
    """Merges and checks a command's config. A flag that is None, False or empty was not given."""
    own = read_config(file) if file else {}
    # The shipped spaces of single models would override the file's own space.
    values = read_config("default") | ({"model_search": {}} | own if "search" in own else own)
    where = f"{file}: " if file else ""
    from_file = Config.check(values, where)
    _check_names(from_file, where)
    given = {
        key: _plain(key, value)
        for key, value in flags.items()
        if value is not False and value not in (None, (), [], {})
    }
    fixed = from_file.settings | _variables(Settings.model_fields) | dict(settings)
    merged = {
        "settings": Settings.check(fixed).model_dump(include=set(fixed)),
        "columns": from_file.columns | given.get("columns", {}),
    }
    config = Config.check(values | _variables(VARIABLES) | given | merged)
    for model in config.models:
        check_name(model)
    return config


def sweep_config(file: str | Path | None, settings: Mapping[str, Any], **flags: Any) -> Config:
    file = file or os.environ.get("RAYTRAIN_CONFIG") or (None if flags["data"] else "amazon")
    config = resolve(file, settings, **flags)
    if not config.data:
        raise InputError(f"{file} names no data. Add --data, or a `data:` list to the file.")
    return config


def _plain(key: str, value: Any) -> Any:
    """The Python API also takes paths, and one name where a list is meant."""
    if key in ("data", "models"):
        return [str(value)] if isinstance(value, str | Path) else list(map(str, value))
    return str(value) if isinstance(value, Path) else value


def _variables(keys: Iterable[str]) -> dict[str, str]:
    return {key: value for key in keys if (value := os.environ.get(f"RAYTRAIN_{key.upper()}"))}


def _check_names(config: Config, where: str) -> None:
    Settings.check(config.settings, f"{where}settings: ")
    for model in config.model_search:
        check_name(model, f"{where}model_search: ")
    for model, settings in config.model_settings.items():
        check_name(model, f"{where}model_settings: ")
        Settings.check(settings, f"{where}model_settings.{model}: ")
        if shared := sorted(set(settings) & {"split", "split_seed"}):
            raise InputError(f"{where}model_settings.{model}: all models must share one {shared[0]}.")
    for name, axis in config.grid.items():
        for point in axis.values() if isinstance(axis, dict) else ({name: value} for value in axis):
            Settings.check(point, f"{where}grid: ")
        if isinstance(axis, list) and any("/" in str(value) for value in axis):
            raise InputError(
                f"{where}grid: give each value of {name} a label: `{{label: {{{name}: VALUE}}}}`."
            )
    spaces = {"search": config.search} | {f"model_search.{m}": s for m, s in config.model_search.items()}
    for section, space in spaces.items():
        for key, dimension in space.items():
            _check_dimension(key, dimension, f"{where}{section}: ")


def _check_dimension(key: str, dimension: Dimension, where: str) -> None:
    if key not in Settings.model_fields:
        raise InputError(where + unknown("key", key, Settings.model_fields))
    if key in CorpusSettings.model_fields or key in ("epochs", "seed"):
        raise InputError(f"{where}{key} cannot differ between trials. Move it to settings.")
    if isinstance(dimension, Range) and setting_type(key) not in (int, float):
        raise InputError(f"{where}{key} is not a number, so it has no range. Give a list of choices.")
    for value in (dimension.low, dimension.high) if isinstance(dimension, Range) else dimension:
        Settings.check({key: value}, where)
