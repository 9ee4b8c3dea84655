"""How many models the cluster can train at once. Ray would wait for ever on a request that it cannot meet."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import yaml

from raytrain.cluster.ray_internals import kuberay_autoscaler_config, local_cpus
from raytrain.messages import InputError, counted, say

_MOST_NODES = 1000  # KubeRay's default limit is two billion


@dataclass(frozen=True)
class Capacity:
    workers: int  # for each model, with a CPU each
    gpus: float  # for each worker
    trials: int  # at once, when the cluster is at its largest

    @property
    def description(self) -> str:
        each = counted(self.workers, "GPU worker" if self.gpus else "CPU worker")
        return f"up to {self.trials} at once, with {each} each"


def capacity(workers: int, trials_per_gpu: int = 1, at_once: int | None = None) -> Capacity:
    nodes = _largest_cluster()
    # NCCL needs a card for each rank, so only one-worker trials share.
    per_gpu = trials_per_gpu if workers == 1 else 1
    if on_gpus := sum(min(cpus, gpus * per_gpu) for cpus, gpus in nodes):
        slots, gpus, kind = on_gpus, int(1e4 / per_gpu) / 1e4, "GPU"
    else:
        slots, gpus, kind = sum(cpus for cpus, _ in nodes), 0, "CPU"
    _check_room(workers, slots, kind)
    return Capacity(workers, gpus, min(slots // workers, at_once or slots))


def cpu_workers(workers: int) -> int:
    """For work that needs no GPU. 0 asks for all."""
    cpus = sum(cpus for cpus, _ in _largest_cluster()) if ray.is_initialized() else local_cpus()
    _check_room(workers or 1, cpus, "CPU")
    return workers or cpus


def _check_room(workers: int, slots: int, kind: str) -> None:
    if workers > slots:
        where = "the cluster has at most" if ray.is_initialized() else "this machine has"
        raise InputError(
            f"--workers {workers} needs a {kind} for each worker, and {where} {slots}. Ask for fewer."
        )


def _largest_cluster() -> list[tuple[int, int]]:
    """The CPUs and GPUs of each node, counting those that an autoscaler may add."""
    if not ray.is_initialized():
        from raytrain.training.devices import usable_gpus  # not for those who only read a `Capacity`

        return [(local_cpus(), usable_gpus())]
    nodes = _scaled_up(_autoscaler_config()) or [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]


def _scaled_up(config: dict[str, Any]) -> list[dict[str, float]]:
    """The resources of each node, or nothing if the autoscaler has no known kind of worker to add."""
    kinds = config.get("available_node_types", {})
    most = min(config.get("max_workers", _MOST_NODES), _MOST_NODES)
    workers = [
        kind["resources"]
        for name, kind in kinds.items()
        if name != config["head_node_type"] and kind.get("resources")
        for _ in range(min(kind.get("max_workers", most), most))
    ]
    workers.sort(key=lambda node: (node.get("GPU", 0), node.get("CPU", 0)), reverse=True)
    return workers and [kinds[config["head_node_type"]].get("resources", {}), *workers[:most]]


def _autoscaler_config() -> dict[str, Any]:
    """Read from where the autoscaler reads it: Ray's own never reports its limits to the cluster."""
    name, namespace = os.environ.get("RAY_CLUSTER_NAME"), os.environ.get("RAY_CLUSTER_NAMESPACE")
    if name and namespace:
        return _kuberay_config(name, namespace)
    path = Path("~/ray_bootstrap_config.yaml").expanduser()  # `ray up` leaves it on the head
    return (yaml.safe_load(path.read_bytes()) or {}) if path.exists() else {}


def _kuberay_config(name: str, namespace: str) -> dict[str, Any]:
    try:
        return kuberay_autoscaler_config(name, namespace)
    except OSError as error:  # KubeRay grants the right only to a head that has an autoscaler
        say(f"Counting only the nodes that are running: the RayCluster cannot be read ({error}).")
        return {}
