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
from raytrain.cluster.sharding import Shared
from raytrain.messages import InputError, NoResultError
from raytrain.settings import Settings
from raytrain.storage import Place, place, write
from raytrain.training.checkpoints import EPOCHS
from raytrain.training.devices import GpuError, require_gpu
from raytrain.training.job import Job
from raytrain.training.loop import DivergedError, Progress, Recovery, fit
from raytrain.training.team import Team

# A new process may do better after a lost DDP worker or a fault of the GPU.
_RETRIED = (NoResultError, ray.exceptions.RayError, torch.AcceleratorError, torch.OutOfMemoryError)


def resources(capacity: Capacity) -> tune.PlacementGroupFactory:
    if capacity.workers == 1:
        return tune.PlacementGroupFactory([{"CPU": 1, "GPU": capacity.gpus}])
    # The actor only gives orders. Were it to hold a CPU, two workers would never start on two.
    return tune.PlacementGroupFactory([{"node:__internal_head__": 0.001}])


class TrialActor(tune.Trainable):
    """Reused from trial to trial, along with its DDP workers if it has any."""

    def setup(self, config: dict[str, Any], shared: Shared, capacity: Capacity) -> None:  # type: ignore[override]
        self.shared, self.capacity, self.workers = shared, capacity, None
        if capacity.workers > 1:
            from raytrain.cluster.ddp import WorkerGroup

            self.workers = WorkerGroup(shared, capacity)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.training = self._train(new_config)
        return True

    def _train(self, config: dict[str, Any]) -> Iterator[Progress]:
        job = Job(config["model"], Settings(**config["settings"]))
        recovery = Recovery(_checkpoint(place(config["checkpoint"])), config["checkpoint_seconds"])
        if self.workers:
            yield from self.workers.fit(job, config["corpus"], recovery)
        else:
            device = require_gpu() if self.capacity.gpus else torch.device("cpu")
            corpus = ray.get(self.shared.corpora[config["corpus"]])
            yield from fit(job, corpus, Team(device), recovery=recovery)

    def step(self) -> dict[str, Any]:
        started = self._clock()
        try:
            result = self._epoch()
        except DivergedError as error:
            result = {"done": True, "status": "diverged", "error": str(error)}
        except GpuError as error:
            result = {"done": True, "status": "failed", "error": str(error), "ends_sweep": True}
        except _RETRIED:
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            result = {"done": True, "status": "failed", "error": cause}
        return result | {"seconds": self._clock() - started}

    def _clock(self) -> float:
        return self.workers.busy_seconds if self.workers else time.perf_counter()

    def _epoch(self) -> dict[str, Any]:
        progress = next(self.training)
        for name, content in {"weights": progress.weights, "checkpoint": progress.checkpoint}.items():
            if content:
                write(place(self.config[name]), content)
        epochs = progress.epochs
        return epochs[-1].model_dump() | {
            "epoch": len(epochs),
            "best_valid_mse": min(epoch.valid_mse for epoch in epochs),
            "epochs": EPOCHS.dump_json(epochs).decode(),
            "status": "completed" if progress.last else "running",
            "done": progress.last,
        }

    def cleanup(self) -> None:
        if self.workers:
            self.workers.close()


def _checkpoint(path: Place) -> bytes | None:
    """Without a whole checkpoint a trial starts again, and its seed gives it the same epochs."""
    with suppress(FileNotFoundError, safetensors.SafetensorError):
        safetensors.deserialize(content := path.read_bytes())
        return content
    return None
