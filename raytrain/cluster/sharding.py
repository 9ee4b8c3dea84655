"""How a corpus reaches the workers: its arrays once to each node, its training rows as Ray Data shards."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import ray
import ray.data
import ray.train
from ray import cloudpickle

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.base import Model
from raytrain.training.spec import ModelSpec


@dataclass(frozen=True)
class SharedInputs:
    """What trials read, in Ray's object store. A node's workers all read its one copy of each array."""

    models: dict[str, type[Model]]
    corpora: dict[str, ray.ObjectRef]  # by fingerprint
    features: dict[tuple[str, str], ray.ObjectRef]  # by model and fingerprint
    rows: dict[str, ray.data.Dataset]  # by fingerprint, for DDP

    @classmethod
    def of(cls, inputs: Iterable[tuple[ModelSpec, Corpus]], workers: int) -> Self:
        shared = cls({}, {}, {}, {})
        for spec, corpus in inputs:
            shared.models[spec.name], fingerprint = (
                _sent_by_value(spec.model_class),
                corpus.metadata.fingerprint,
            )
            if fingerprint not in shared.corpora:
                shared.corpora[fingerprint] = ray.put(replace(corpus.keeping("text", "vectors"), features={}))
                shared.rows.update({fingerprint: _dataset(corpus.train, workers)} if workers > 1 else {})
            if corpus.features and (spec.name, fingerprint) not in shared.features:
                shared.features[spec.name, fingerprint] = ray.put(corpus.features)
        return shared

    def corpus(self, model: str, fingerprint: str) -> Corpus:
        features = self.features.get((model, fingerprint))
        return replace(ray.get(self.corpora[fingerprint]), features=ray.get(features) if features else {})


def _sent_by_value(model: type[Model]) -> type[Model]:
    """A model that is not installed travels with the trial, since a worker could not import it."""
    package = sys.modules.get(model.__module__.partition(".")[0])
    installed = {"site-packages", "dist-packages"} & set(Path(getattr(package, "__file__", None) or "").parts)
    if package and package.__name__ not in ("raytrain", "__main__") and not installed:
        cloudpickle.register_pickle_by_value(package)
    return model


def _dataset(rows: Rows, workers: int) -> ray.data.Dataset:
    """A block for each worker. A corpus's rows are already in seeded random order.

    Made from blocks because any lazy stage would wait for a CPU that the workers hold.
    """
    blocks = [pa.table(rows.take(slice(rank, None, workers))._asdict()) for rank in range(workers)]
    return ray.data.from_blocks(blocks)


class BlockForEachRank(ray.train.DataConfig):
    """Ray's own equal split drops the remainder, and assigns blocks in the order of the requests."""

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
