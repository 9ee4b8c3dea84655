"""Where a command's blocks are worked on."""

from contextlib import AbstractContextManager, nullcontext

from raytrain.data.blocks import BlockMap, map_here


def block_map(workers: int, *models: type) -> AbstractContextManager[BlockMap]:
    """`models` are the classes that the work needs."""
    if workers == 1:
        return nullcontext(map_here)
    from raytrain.cluster import blocks, objects

    for model in models:
        objects.send_by_value(model)
    return blocks.on_workers(workers)
