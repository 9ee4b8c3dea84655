"""How a corpus reaches the workers: its files once to each node, its training rows as Ray Data shards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from raytrain.cluster.files import CachedFiles
from raytrain.cluster.objects import send_by_value
from raytrain.data.corpus import Corpus, Rows
from raytrain.data.corpus_files import load_corpus, read_features
from raytrain.data.prepare import corpus_key
from raytrain.data.raw_text import BOUNDS, UTF8
from raytrain.models.base import Model
from raytrain.training.distributed import shards_of
from raytrain.training.features import features_key

_FIX = "Remove it, and run the command again."


@dataclass(frozen=True)
class SharedCorpus:
    """Each part is in the driver's cache, or else in Ray's object store."""

    corpus: CachedFiles | ray.ObjectRef
    features: CachedFiles | ray.ObjectRef | None = None
    shards: ray.ObjectRef | None = None  # a Dataset for each DDP rank

    def load(self, raw_text: bool = False) -> Corpus:
        if isinstance(self.corpus, CachedFiles):
            corpus = load_corpus(self.corpus.local_folder(() if raw_text else (UTF8, BOUNDS)), _FIX, raw_text)
        else:
            corpus = ray.get(self.corpus)
        if isinstance(self.features, CachedFiles):
            [name] = self.features.signatures
            return replace(corpus, features=read_features(self.features.local_folder() / name, _FIX))
        return replace(corpus, features=ray.get(self.features) if self.features else {})

    def shard(self, rank: int) -> Rows | None:
        return _shard(self.shards, rank) if self.shards else None


class SharedCorpora:
    """The driver's side. It shares each corpus, and each model's features of it, only once."""

    def __init__(self, workers: int = 1) -> None:
        self.workers = workers
        self.corpora: dict[str, SharedCorpus] = {}
        self.features: dict[tuple[type[Model], str], CachedFiles | ray.ObjectRef] = {}
        self.shards: dict[tuple[type[Model] | None, str], ray.ObjectRef] = {}

    def of(self, model: type[Model], corpus: Corpus) -> SharedCorpus:
        send_by_value(model)
        if (fingerprint := corpus.metadata.fingerprint) not in self.corpora:
            content = CachedFiles.of(corpus_key(fingerprint)) or ray.put(replace(corpus, features={}))
            self.corpora[fingerprint] = SharedCorpus(content)
        if corpus.features and (model, fingerprint) not in self.features:
            files = CachedFiles.of(key) if (key := features_key(model, fingerprint)) else None
            self.features[model, fingerprint] = files or ray.put(corpus.features)
        features = self.features.get((model, fingerprint))
        return replace(self.corpora[fingerprint], features=features, shards=self._shards(model, corpus))

    def _shards(self, model: type[Model], corpus: Corpus) -> ray.ObjectRef | None:
        if self.workers == 1:
            return None
        rows = model.training_rows(corpus)
        if (key := (None if rows is corpus.train else model, corpus.metadata.fingerprint)) not in self.shards:
            self.shards[key] = ray.put(_datasets(rows, self.workers))
        return self.shards[key]


def derive_on_a_worker(model: type[Model], corpus: Corpus) -> Mapping[str, np.ndarray]:
    """Where the driver's node has CPUs for trials, it is a worker itself."""
    here = ray.get_runtime_context().get_node_id()
    if any(node["NodeID"] == here and node["Resources"].get("CPU") for node in ray.nodes()):
        return model.derive_features(corpus)
    try:
        return ray.get(_derive.remote(model, SharedCorpora().of(model, corpus)))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error


@ray.remote(num_cpus=1)
def _derive(model: type[Model], corpus: SharedCorpus) -> Mapping[str, np.ndarray]:
    is_built_in = model.__module__.startswith("raytrain.")  # and so known not to read the raw text
    return model.derive_features(corpus.load(raw_text=not is_built_in))


def _datasets(rows: Rows, workers: int) -> list[Any]:
    """Made from blocks, since a lazy stage would wait for a CPU that the workers hold.

    Ray's own equal split drops the remainder, and assigns blocks in the order of the requests.
    """
    import ray.data

    return [ray.data.from_blocks([pa.table(shard._asdict())]) for shard in shards_of(rows, workers)]


@lru_cache(maxsize=16)
def _shard(datasets: ray.ObjectRef, rank: int) -> Rows:
    """Whole, and in the object store's memory: slicing them here is far faster than streaming batches."""
    [block] = ray.get(ray.get(datasets)[rank].to_arrow_refs())
    return Rows(*(block[column].to_numpy() for column in Rows._fields))
