"""Python objects for the workers, such as a loaded model, with one copy of their arrays on each node."""

import io
import pickle
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import cloudpickle


class SharedObject:
    """Its arrays and tensors stay in Ray's object store, where they are read-only."""

    def __init__(self, content: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(file := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(content)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        # A tensor and the array that it was made from share their memory, and are stored once.
        distinct = {(array.ctypes.data, len(array)): array for array in arrays}
        self.reference = ray.put(
            (file.getvalue(), [distinct[array.ctypes.data, len(array)] for array in arrays])
        )

    def get(self) -> Any:
        return _loaded(self.reference)


@lru_cache(maxsize=2)
def _loaded(reference: ray.ObjectRef) -> Any:
    pickled, buffers = ray.get(reference)
    return pickle.loads(pickled, buffers=buffers)


class _Pickler(cloudpickle.CloudPickler):
    def reducer_override(self, part: Any) -> Any:
        torch = sys.modules.get("torch")  # which preparation does not wait for
        if (
            torch
            and type(part) is torch.Tensor
            and part.layout == torch.strided
            and part.dtype != torch.bfloat16
        ):
            from raytrain.ops.histories import as_tensor

            return as_tensor, (part.numpy(force=True),)
        return super().reducer_override(part)


def send_by_value(model: type) -> None:
    """A model that is not installed travels with its work, since a worker could not import it."""
    package = sys.modules.get(model.__module__.partition(".")[0])
    installed = {"site-packages", "dist-packages"} & set(Path(getattr(package, "__file__", None) or "").parts)
    if package and package.__name__ not in ("raytrain", "__main__") and not installed:
        cloudpickle.register_pickle_by_value(package)
