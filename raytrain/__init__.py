"""Train and tune review-based rating models on a laptop or a Ray cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from raytrain.messages import InputError, NoResultError

if TYPE_CHECKING:
    from raytrain.api.sweep import sweep
    from raytrain.api.train import train
    from raytrain.inference.saved import load

__all__ = ["InputError", "NoResultError", "load", "sweep", "train"]

# Imported on first use, so that `raytrain --help` does not wait for torch or Ray.
_HOMES = {"sweep": "api.sweep", "train": "api.train", "load": "inference.saved"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'raytrain' has no attribute {name!r}")
    return getattr(import_module(f"raytrain.{_HOMES[name]}"), name)
