"""Where a command's blocks are worked on."""

from contextlib import AbstractContextManager, nullcontext

from raytrain.data.blocks import BlockMap, map_here


def block_map(workers: int, model: type | None = None) -> AbstractContextManager[BlockMap]:
    """`model` is the class that the work needs, if any."""
    if workers == 1:
        return nullcontext(map_here)
    from raytrain.cluster import blocks, objects

    if model:
        objects.send_by_value(model)
    return blocks.on_workers(workers)
