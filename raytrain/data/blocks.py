"""Work on files of any size, a block at a time. `cluster/blocks.py` maps the same functions with Ray Data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa

MOST_THREADS = 8  # each holds a block, and Python's share of the work leaves no use for more

Block = TypeVar("Block")
Result = TypeVar("Result")
# Cuts each file into blocks with the first function, and yields the second's result for each, in order.
BlockMap = Callable[[Sequence[Any], Callable[[Any], Iterable[Any]], Callable[[Any], Any]], Iterator[Any]]


def map_here(
    files: Sequence[Any], blocks_of: Callable[[Any], Iterable[Block]], work: Callable[[Block], Result]
) -> Iterator[Result]:
    """The `BlockMap` that needs no Ray."""
    return in_threads(work, (block for file in files for block in blocks_of(file)))


def in_threads(work: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """`map`, with only as many blocks in memory as keep the cores busy. It obeys OMP_NUM_THREADS."""
    threads, running = min(pa.cpu_count(), MOST_THREADS), deque[Future[Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            running.append(pool.submit(work, block))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
