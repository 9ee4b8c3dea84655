"""Work as it reaches a worker, with its corpora by reference."""

from collections.abc import Iterator
from dataclasses import dataclass

import ray
import torch

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.corpora import SharedCorpora, SharedCorpus
from raytrain.data.corpus import Corpus
from raytrain.runs.orders import Order, Result, SaveOrder, timed
from raytrain.training.devices import require_gpu
from raytrain.training.distributed import Replica
from raytrain.training.loop import Checkpointing, DivergedError, EpochReport, fit
from raytrain.training.spec import ModelSpec

# A new process may do better after a lost node or a fault of the GPU.
_RETRIED = (ray.exceptions.RayError, torch.AcceleratorError, torch.OutOfMemoryError)


@dataclass(frozen=True)
class SweepOrder:
    order: Order
    corpora: list[SharedCorpus]

    def alone(self, on_gpu: bool) -> Iterator[Result]:
        replica = Replica(require_gpu() if on_gpu else torch.device("cpu"))
        return timed(self._results(replica), lambda error: isinstance(error, _RETRIED))

    def __call__(self, replica: Replica) -> Iterator[Result]:
        """On each of a DDP group's workers."""
        if not self.order.needs_all_workers:
            return iter([{}]) if replica.rank else self.alone(on_gpu=False)
        # Only divergence is raised by all ranks at once. After any other error they could not go on together.
        return timed(self._results(replica), lambda error: not isinstance(error, DivergedError))

    def _results(self, replica: Replica) -> Iterator[Result]:
        raw_text = (
            isinstance(self.order, SaveOrder) and "raw_text" in self.order.spec.model_class.corpus_parts
        )
        shard = self.corpora[0].shard(replica.rank) if replica.world_size > 1 else None
        yield from self.order.results([corpus.load(raw_text) for corpus in self.corpora], replica, shard)


@dataclass(frozen=True)
class _FitOrder:
    spec: ModelSpec
    corpus: SharedCorpus
    checkpointing: Checkpointing

    def __call__(self, replica: Replica) -> Iterator[EpochReport | DivergedError]:
        try:
            yield from fit(
                self.spec, self.corpus.load(), replica, self.corpus.shard(replica.rank), self.checkpointing
            )
        except DivergedError as error:
            yield error


class DdpTrainer:
    """Trains models in turn on one group of workers."""

    def __init__(self, capacity: Capacity) -> None:
        from raytrain.cluster.ddp import WorkerGroup

        self.group, self.corpora = WorkerGroup(capacity), SharedCorpora(capacity.workers)

    def fit(
        self, spec: ModelSpec, corpus: Corpus, checkpointing: Checkpointing | None = None
    ) -> Iterator[EpochReport]:
        """As `training.loop.fit`. After a drain, it repeats the epochs since the last checkpoint."""
        shared, latest = self.corpora.of(spec.model_class, corpus), checkpointing or Checkpointing()

        def order() -> ray.ObjectRef:
            return ray.put(_FitOrder(spec, shared, latest))

        for report in self.group.run(order):
            if isinstance(report, DivergedError):
                raise report
            yield report
            if report.last:
                return
            latest = latest._replace(checkpoint=report.checkpoint or latest.checkpoint)

    def close(self) -> None:
        self.group.close()
