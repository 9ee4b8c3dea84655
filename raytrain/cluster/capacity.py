"""How many models the cluster can train at once. Ray would wait for ever on a request that it cannot meet."""

from dataclasses import dataclass

import ray
import torch
from ray._private.state import state
from ray._private.utils import get_num_cpus

from raytrain.messages import InputError

_UNLIMITED_NODES = 1000


@dataclass(frozen=True)
class Capacity:
    workers: int  # for each model, with a CPU each
    gpus: float  # for each worker
    trials: int  # at once, when the cluster is at its largest


def capacity(workers: int, trials_per_gpu: int = 1) -> Capacity:
    nodes = _largest_cluster()
    # NCCL needs a card for each rank, so only one-worker trials share.
    per_gpu = trials_per_gpu if workers == 1 else 1
    if on_gpus := sum(min(cpus, gpus * per_gpu) for cpus, gpus in nodes):
        places, gpus, kind = on_gpus, int(1e4 / per_gpu) / 1e4, "GPU"
    else:
        places, gpus, kind = sum(cpus for cpus, _ in nodes), 0, "CPU"
    if workers > places:
        where = "the cluster has at most" if ray.is_initialized() else "this machine has"
        raise InputError(
            f"--workers {workers} needs a {kind} for each worker, and {where} {places}. Ask for fewer."
        )
    return Capacity(workers, gpus, places // workers)


def _largest_cluster() -> list[tuple[int, int]]:
    """The CPUs and GPUs of each node, counting those that an autoscaler may add."""
    if not ray.is_initialized():
        return [(int(get_num_cpus()), torch.cuda.device_count())]
    config = state.get_cluster_config()
    if config and any(group.resources for group in config.node_group_configs):
        groups = config.node_group_configs
        nodes = [
            g.resources for g in groups for _ in range(g.max_count if g.max_count >= 0 else _UNLIMITED_NODES)
        ]
    else:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
