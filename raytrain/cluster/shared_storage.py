"""Whether the cluster's nodes can all write to a run's folder."""

import uuid
from contextlib import ExitStack
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from raytrain.messages import InputError, say
from raytrain.storage import Location, write


def check_shared(folder: Location) -> None:
    """Refuses a local folder that some node of the connected cluster does not see."""
    if not isinstance(folder, Path) or not ray.is_initialized():
        return
    marker, here = folder / f".check-{uuid.uuid4().hex}", ray.get_runtime_context().get_node_id()
    sees = ray.remote(lambda: marker.exists())
    nodes = [node for node in ray.nodes() if node["Alive"]]
    write(marker, "")
    with ExitStack() as stack:
        stack.callback(marker.unlink)
        answers = [
            sees.options(
                num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(n["NodeID"], soft=True)
            ).remote()
            for n in nodes
            if n["NodeID"] != here
        ]
        if not any(node["Resources"].get("CPU") for node in nodes):
            say(f"Waiting for a first worker node, to see whether it shares {folder}")
            group = ray.util.placement_group([{"CPU": 1}])
            stack.callback(ray.util.remove_placement_group, group)
            answers.append(sees.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group)).remote())
        if not all(ray.get(answers)):
            raise InputError(
                f"The cluster's nodes do not share {folder}. "
                "Give --out an s3:// URI or a folder that all of them mount, or set RAYTRAIN_RUNS to one."
            )
