"""The Tune actor that runs trials, an epoch at a step."""

from collections.abc import Iterator
from typing import Any

import ray
import torch
from ray import tune

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.sharding import Shared
from raytrain.settings import Settings
from raytrain.storage import place, write
from raytrain.training.checkpoints import EPOCHS
from raytrain.training.job import Job
from raytrain.training.loop import DivergedError, Progress, Recovery, fit
from raytrain.training.team import Team, best_device


def resources(capacity: Capacity) -> tune.PlacementGroupFactory:
    if capacity.workers == 1:
        return tune.PlacementGroupFactory([{"CPU": 1, "GPU": capacity.gpus}])
    # The actor only gives orders. Were it to hold a CPU, two workers would never start on two.
    return tune.PlacementGroupFactory([{"node:__internal_head__": 0.001}])


class TrialActor(tune.Trainable):
    """Reused from trial to trial, along with its DDP workers if it has any."""

    def setup(self, config: dict[str, Any], shared: Shared, capacity: Capacity) -> None:  # type: ignore[override]
        self.shared, self.workers = shared, None
        if capacity.workers > 1:
            from raytrain.cluster.ddp import WorkerGroup

            self.workers = WorkerGroup(shared, capacity)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.training = self._train(new_config)
        return True

    def _train(self, config: dict[str, Any]) -> Iterator[Progress]:
        job, checkpoint = Job(config["model"], Settings(**config["settings"])), place(config["checkpoint"])
        saved = checkpoint.read_bytes() if checkpoint.is_file() else None
        recovery = Recovery(saved, config["checkpoint_seconds"])
        if self.workers:
            yield from self.workers.fit(job, config["corpus"], recovery)
        else:
            corpus = ray.get(self.shared.corpora[config["corpus"]])
            yield from fit(job, corpus, Team(best_device()), recovery=recovery)

    def step(self) -> dict[str, Any]:
        try:
            progress = next(self.training)
        except DivergedError as error:
            return {"done": True, "status": "diverged", "error": str(error)}
        except Exception as error:
            # Tune retries in a new process, which helps only if a worker was lost or the GPU is at fault.
            if self.workers or isinstance(error, torch.AcceleratorError | torch.OutOfMemoryError):
                raise
            return {"done": True, "status": "failed", "error": f"{type(error).__name__}: {error}"}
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
