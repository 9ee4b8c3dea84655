"""The Tune actor that runs trials, an epoch at a step."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ray
import safetensors
import torch
from ray import tune

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.ray_internals import HEAD_NODE
from raytrain.cluster.sharding import SharedInputs
from raytrain.messages import NoResultError
from raytrain.storage import Location, locate, write
from raytrain.training.checkpoints import EPOCHS
from raytrain.training.devices import GpuError, require_gpu
from raytrain.training.distributed import Replica
from raytrain.training.loop import Checkpointing, EpochReport, failure, fit
from raytrain.training.spec import ModelSpec

# A new process may do better after a lost DDP worker or a fault of the GPU.
_RETRIED = (NoResultError, ray.exceptions.RayError, torch.AcceleratorError, torch.OutOfMemoryError)


def resources(capacity: Capacity) -> tune.PlacementGroupFactory:
    if capacity.workers == 1:
        return tune.PlacementGroupFactory([{"CPU": 1, "GPU": capacity.gpus}])
    # The actor only gives orders. Were it to hold a CPU, two workers would never start on two.
    return tune.PlacementGroupFactory([{HEAD_NODE: 0.001}])


class TrialActor(tune.Trainable):
    """Reused from trial to trial, along with its DDP workers if it has any."""

    def setup(self, config: dict[str, Any], shared: SharedInputs, capacity: Capacity) -> None:  # type: ignore[override]
        self.shared, self.capacity, self.workers = shared, capacity, None
        if capacity.workers > 1:
            from raytrain.cluster.ddp import WorkerGroup

            self.workers = WorkerGroup(shared, capacity)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        name = new_config["model"]
        self.spec = ModelSpec.of(name, new_config["settings"], self.shared.models[name])
        self.training = self._train(self.spec, new_config)
        return True

    def _train(self, spec: ModelSpec, config: dict[str, Any]) -> Iterator[EpochReport]:
        checkpointing = Checkpointing(_checkpoint(locate(config["checkpoint"])), config["checkpoint_seconds"])
        if self.workers and not spec.solved:
            yield from self.workers.fit(spec, config["corpus"], checkpointing)
        else:
            device = require_gpu() if self.capacity.gpus and not self.workers else torch.device("cpu")
            corpus = self.shared.corpus(spec.name, config["corpus"])
            yield from fit(spec, corpus, Replica(device), checkpointing=checkpointing)

    def step(self) -> dict[str, Any]:
        started = self._clock()
        try:
            result = self._epoch()
        except GpuError as error:
            result = {"done": True, "status": "failed", "error": str(error), "ends_sweep": True}
        except _RETRIED:
            raise
        except Exception as error:
            result = {"done": True} | failure(error)
        return result | {"seconds": self._clock() - started}

    def _clock(self) -> float:
        return self.workers.busy_seconds if self.workers and not self.spec.solved else time.perf_counter()

    def _epoch(self) -> dict[str, Any]:
        report = next(self.training)
        for name, content in {"weights": report.weights, "checkpoint": report.checkpoint}.items():
            if content:
                write(locate(self.config[name]), content)
        epochs = report.epochs
        return epochs[-1].model_dump() | {
            "epoch": len(epochs),
            f"best_{self.spec.task.valid_key}": self.spec.task.best_score(epochs),
            "epochs": EPOCHS.dump_json(epochs).decode(),
            "status": "completed" if report.last else "running",
            "done": report.last,
        }

    def cleanup(self) -> None:
        if self.workers:
            self.workers.close()


def _checkpoint(path: Location) -> bytes | None:
    """Without a whole checkpoint a trial starts again, and its seed gives it the same epochs."""
    with suppress(FileNotFoundError, safetensors.SafetensorError):
        safetensors.deserialize(content := path.read_bytes())
        return content
    return None
