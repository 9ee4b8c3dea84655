"""Derived features: made once for a corpus and a model, cached beside the corpus, and memory-mapped."""

import inspect
from dataclasses import replace
from pathlib import Path

from raytrain.data.corpus import Corpus, read_features, write_features
from raytrain.data.prepare import RECIPE
from raytrain.messages import InputError
from raytrain.models.base import Model
from raytrain.storage import cached, digest


def with_features(model: type[Model], corpus: Corpus) -> Corpus:
    if (kind := _cache_key(model)) is None:
        return replace(corpus, features=model.derive_features(corpus))
    made = {}

    def make(file: Path) -> None:
        made.update(model.derive_features(corpus))
        write_features(file, made)

    try:
        file = cached(f"features/{corpus.metadata.fingerprint}-{RECIPE}-{kind}.safetensors", make)
    except InputError:  # a cache that holds the corpus may be read-only, or full
        return replace(corpus, features=made or model.derive_features(corpus))
    return replace(corpus, features=read_features(file, "Remove it, and it will be made again."))


def _cache_key(model: type[Model]) -> str | None:
    """Two projects may each have a `mine.Net`, so its name is not enough."""
    try:
        code = [inspect.getfile(model), inspect.getsource(model.derive_features)]
    except (OSError, TypeError):  # a notebook's class has no file
        return None
    return None if model.features_version is None else digest([*code, model.__name__, model.features_version])
