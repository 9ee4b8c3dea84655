"""How a corpus reaches the workers: its arrays once to each node, its training rows as Ray Data shards."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import ray
import ray.data
import ray.train

from raytrain.data.corpus import Corpus, Rows


@dataclass(frozen=True)
class Shared:
    """Corpora in Ray's object store, by fingerprint. A node's workers all read its one copy."""

    corpora: dict[str, ray.ObjectRef]
    rows: dict[str, ray.data.Dataset]

    @classmethod
    def of(cls, corpora: Iterable[Corpus], workers: int) -> Self:
        distinct = {corpus.facts.fingerprint: corpus for corpus in corpora}
        rows = {name: _dataset(corpus.train, workers) for name, corpus in distinct.items() if workers > 1}
        stored = {name: ray.put(corpus.keeping("text", "vectors")) for name, corpus in distinct.items()}
        return cls(stored, rows)


def _dataset(rows: Rows, workers: int) -> ray.data.Dataset:
    """A block for each worker. A corpus's rows are already in seeded random order.

    Made from blocks because any lazy stage would wait for a CPU that the workers hold.
    """
    blocks = [pa.table(rows.take(slice(rank, None, workers))._asdict()) for rank in range(workers)]
    return ray.data.from_blocks(blocks)


class BlockForEachRank(ray.train.DataConfig):
    """Ray's own equal split drops the remainder, and deals blocks in the order that workers ask for them."""

    def configure(
        self, datasets: dict[str, Any], world_size: int, *_: Any, **__: Any
    ) -> list[dict[str, Any]]:
        shards = {name: dataset.split(world_size) for name, dataset in datasets.items()}
        return [
            {name: parts[rank].iterator() for name, parts in shards.items()} for rank in range(world_size)
        ]


def own_shard(fingerprint: str) -> Rows:
    """This worker's rows, whole: shuffling and slicing them here is far faster than streaming batches."""
    shard = ray.train.get_dataset_shard(fingerprint)
    assert shard is not None
    blocks: list[Any] = list(shard.iter_batches(batch_size=None))
    return Rows(*(np.concatenate([block[column] for block in blocks]) for column in Rows._fields))
