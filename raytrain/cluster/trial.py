"""The Tune actor that runs trials, an epoch at a step."""

from pathlib import Path
from typing import Any

import ray
from ray import tune

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.sharding import Shared
from raytrain.settings import Settings
from raytrain.storage import write
from raytrain.training.loop import DivergedError, Job, fit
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
        job, fingerprint = Job(new_config["model"], Settings(**new_config["settings"])), new_config["corpus"]
        if self.workers:
            self.epochs = self.workers.fit(job, fingerprint)
        else:
            self.epochs = fit(job, ray.get(self.shared.corpora[fingerprint]), Team(best_device()))
        self.epoch, self.best_mse = 0, float("inf")
        return True

    def step(self) -> dict[str, Any]:
        try:
            progress = next(self.epochs)
        except DivergedError as error:
            return {"done": True, "diverged": str(error)}
        if progress.weights:
            write(Path(self.config["weights"]), progress.weights)
        self.epoch, self.best_mse = self.epoch + 1, min(self.best_mse, progress.epoch.valid_mse)
        standing = {"epoch": self.epoch, "best_valid_mse": self.best_mse, "last": progress.last}
        return progress.epoch.model_dump() | standing | {"done": progress.last}

    def cleanup(self) -> None:
        if self.workers:
            self.workers.close()
