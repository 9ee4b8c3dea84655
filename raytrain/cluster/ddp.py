"""The training loop on Ray Train's workers, under DistributedDataParallel.

Starting the workers takes far longer than a small trial, so one group trains many models in turn. They
train an epoch for each order that they get, so a trial is stopped simply by ordering the next one.

Ray Train starts new workers when a node is drained. Each set of workers therefore announces itself, with
an attempt ID that its orders are addressed to, and a new set is given the trial again from its checkpoint.
"""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import cache
from threading import Thread
from typing import Any, NamedTuple

import ray
import ray.train
import torch.distributed as dist
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.ray_internals import scratch_folder
from raytrain.cluster.sharding import BlockForEachRank, SharedInputs, own_shard
from raytrain.messages import NoResultError
from raytrain.training.devices import GpuError, require_gpu
from raytrain.training.distributed import Replica
from raytrain.training.loop import Checkpointing, DivergedError, EpochReport, fit
from raytrain.training.spec import ModelSpec

_DRIVER, _NEXT_EPOCH, _END = "driver", "next epoch", "end"
_CLOSING_SECONDS = 30


class WorkersFailedError(NoResultError):
    """A worker raised an error or was lost, and its group has ended."""


class _Reply(NamedTuple):
    attempt: str
    outcome: EpochReport | DivergedError | None  # None announces new workers
    seconds: float = 0


@ray.remote(num_cpus=0)
class _Mailbox:
    def __init__(self) -> None:
        self.queues: dict[Hashable, asyncio.Queue] = defaultdict(asyncio.Queue)
        self.closed = False

    async def put(self, receivers: list[Hashable], message: Any) -> None:
        for receiver in receivers:
            self.queues[receiver].put_nowait(message)

    async def take(self, receiver: Hashable) -> Any:
        return _END if self.closed else await self.queues[receiver].get()

    async def close(self) -> None:
        """Ends the workers of every attempt, even those that are yet to start."""
        self.closed = True
        await self.put(list(self.queues), _END)


class _GpuBackend(TorchConfig().backend_cls):  # type: ignore[misc]
    """Checks the GPUs before NCCL starts, whose own errors do not give the cause."""

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(require_gpu)
        super().on_start(worker_group, backend_config)


class _GpuConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[_GpuBackend]:
        return _GpuBackend


def _work(config: dict[str, Any]) -> None:
    mailbox, context, shard = config["mailbox"], ray.train.get_context(), cache(own_shard)
    replica = Replica(get_device(), context.get_world_rank(), context.get_world_size())
    dist.broadcast_object_list(attempts := [uuid.uuid4().hex], device=replica.device)
    reply = _Reply(attempts[0], None)
    while True:
        if replica.rank == 0:
            ray.get(mailbox.put.remote([_DRIVER], reply))
        if (order := ray.get(mailbox.take.remote((reply.attempt, replica.rank)))) == _END:
            return
        started = time.perf_counter()
        if order != _NEXT_EPOCH:
            spec, fingerprint, checkpointing = order
            epochs = fit(
                spec,
                config["shared"].corpus(spec.name, fingerprint),
                replica,
                shard(fingerprint),
                checkpointing,
            )
        try:
            outcome: EpochReport | DivergedError = next(epochs)
        except DivergedError as error:
            outcome = error
        reply = _Reply(reply.attempt, outcome, time.perf_counter() - started)


class WorkerGroup:
    def __init__(self, shared: SharedInputs, capacity: Capacity) -> None:
        # On this node, so that it is not lost with a worker's.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.mailbox = _Mailbox.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]
        self.size, self.attempt = capacity.workers, ""
        self.busy_seconds = 0.0  # without the waits for nodes and for workers to start
        self.ended: Future[None] = Future()
        self.thread = Thread(target=self._serve, args=(shared, capacity), daemon=True)
        self.thread.start()

    def _serve(self, shared: SharedInputs, capacity: Capacity) -> None:
        try:
            TorchTrainer(
                _work,
                train_loop_config={"mailbox": self.mailbox, "shared": replace(shared, rows={})},
                torch_config=_GpuConfig() if capacity.gpus else None,
                scaling_config=ray.train.ScalingConfig(
                    num_workers=capacity.workers,
                    use_gpu=capacity.gpus > 0,
                    resources_per_worker={"CPU": 1, "GPU": capacity.gpus},
                ),
                datasets=dict(shared.rows),
                dataset_config=BlockForEachRank(),
                # Train needs a folder, though the checkpoints are ours.
                run_config=ray.train.RunConfig(storage_path=scratch_folder()),
            ).fit()
        except Exception as error:
            self.ended.set_exception(_plain(error))

    def fit(
        self, spec: ModelSpec, fingerprint: str, checkpointing: Checkpointing | None = None
    ) -> Iterator[EpochReport]:
        """As `training.loop.fit`, on all the workers. After a drain, it repeats the epochs that were lost."""
        checkpointing = checkpointing or Checkpointing()
        self._send((spec, fingerprint, checkpointing))
        while True:
            reply = self._receive()
            if reply.outcome is None:
                self.attempt = reply.attempt
                self._send((spec, fingerprint, checkpointing))
            elif reply.attempt == self.attempt:
                self.busy_seconds += reply.seconds
                if isinstance(reply.outcome, DivergedError):
                    raise reply.outcome
                yield reply.outcome
                if reply.outcome.last:
                    return
                checkpointing = checkpointing._replace(
                    checkpoint=reply.outcome.checkpoint or checkpointing.checkpoint
                )
                self._send(_NEXT_EPOCH)

    def _send(self, order: Any) -> None:
        if self.attempt:
            self.mailbox.put.remote([(self.attempt, rank) for rank in range(self.size)], order)

    def _receive(self) -> _Reply:
        reply = self.mailbox.take.remote(_DRIVER)
        while not ray.wait([reply], timeout=0.5)[0]:
            if self.ended.done():
                self.ended.result()
        return ray.get(reply)

    def close(self) -> None:
        self.mailbox.close.remote()
        if self.attempt:  # else the workers may be waiting for nodes that never come
            self.thread.join(_CLOSING_SECONDS)


def _plain(error: Exception) -> NoResultError:
    """A worker's own error, out of Ray Train's report of it."""
    failures = getattr(error, "worker_failures", {}).values() or [getattr(error, "controller_failure", error)]
    cause = next(iter(failures))
    cause = getattr(cause, "cause", cause)
    if isinstance(cause, GpuError):
        return cause
    return WorkersFailedError(f"A DDP worker failed: {str(cause).strip().splitlines()[-1]}")
