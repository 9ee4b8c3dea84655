"""The flat names of `--set` and of config files, checked against the models that have them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from raytrain.messages import InputError, unknown
from raytrain.models.registry import BUILT_IN, model_class
from raytrain.settings import CorpusSettings, Dimension, ModelSettings, Range, TextSettings


def _settings_classes(models: Sequence[str]) -> Iterator[type[ModelSettings]]:
    """The shared settings come before the built-in models' own, since they need no torch."""
    yield from (model_class(name).Settings for name in models if name not in BUILT_IN)
    yield TextSettings
    yield from (model_class(name).Settings for name in BUILT_IN)


def owner(key: str, models: Sequence[str]) -> type[ModelSettings] | None:
    return next((cls for cls in _settings_classes(models) if key in cls.model_fields), None)


def checked_settings(values: Mapping[str, Any], models: Sequence[str], where: str = "") -> dict[str, Any]:
    """The values in their own types: YAML reads 1e-3 as text, and a flag is always text."""
    return {key: getattr(_known_owner(key, models, where).among(values, where), key) for key in values}


def checked_dimension(key: str, dimension: Dimension, models: Sequence[str], where: str = "") -> Dimension:
    cls = _known_owner(key, models, where)
    if key in CorpusSettings.model_fields or key in ("epochs", "seed"):
        raise InputError(f"{where}{key} cannot differ between trials. Move it to settings.")
    if not isinstance(dimension, Range):
        return [getattr(cls.check({key: value}, where), key) for value in dimension]
    if cls.model_fields[key].annotation not in (int, float):
        raise InputError(f"{where}{key} is not a number, so it has no range. Give a list of choices.")
    for end in (dimension.low, dimension.high):
        cls.check({key: end}, where)
    return dimension


def _known_owner(key: str, models: Sequence[str], where: str) -> type[ModelSettings]:
    if found := owner(key, models):
        return found
    known = dict.fromkeys(name for cls in _settings_classes(models) for name in cls.model_fields)
    raise InputError(where + unknown("key", str(key), known))
