"""The loop's second runner: Ray Train workers under DistributedDataParallel.

Starting the workers takes far longer than a small trial, so one group trains many models in turn. They
train an epoch for each order that they get, so a trial is stopped simply by ordering the next one.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from functools import cache
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import ray
import ray.train
from ray.train.torch import TorchTrainer, get_device

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.sharding import BlockForEachRank, Shared, own_shard
from raytrain.training.job import Job
from raytrain.training.loop import DivergedError, Progress, Recovery, fit
from raytrain.training.team import Team

_DRIVER, _NEXT_EPOCH, _END = -1, "next epoch", "end"
_CLOSING_SECONDS = 30


@ray.remote(num_cpus=0)
class _Mailbox:
    def __init__(self) -> None:
        self.queues: dict[int, asyncio.Queue] = defaultdict(asyncio.Queue)

    async def put(self, receivers: list[int], message: Any) -> None:
        for receiver in receivers:
            self.queues[receiver].put_nowait(message)

    async def take(self, receiver: int) -> Any:
        return await self.queues[receiver].get()


def _work(config: dict[str, Any]) -> None:
    mailbox, context, shard = config["mailbox"], ray.train.get_context(), cache(own_shard)
    team = Team(get_device(), context.get_world_rank(), context.get_world_size())
    while (order := ray.get(mailbox.take.remote(team.rank))) != _END:
        if order != _NEXT_EPOCH:
            job, fingerprint, recovery = order
            epochs = fit(job, ray.get(config["corpora"][fingerprint]), team, shard(fingerprint), recovery)
        try:
            outcome: Progress | DivergedError = next(epochs)
        except DivergedError as error:
            outcome = error
        if team.rank == 0:
            mailbox.put.remote([_DRIVER], {"outcome": outcome})


class WorkerGroup:
    def __init__(self, shared: Shared, capacity: Capacity) -> None:
        self.mailbox = _Mailbox.remote()  # type: ignore[attr-defined]
        self.ranks = list(range(capacity.workers))
        self.ended: Future[None] = Future()
        self.thread = Thread(target=self._serve, args=(shared, capacity), daemon=True)
        self.thread.start()

    def _serve(self, shared: Shared, capacity: Capacity) -> None:
        try:
            with TemporaryDirectory() as unused:
                TorchTrainer(
                    _work,
                    train_loop_config={"mailbox": self.mailbox, "corpora": shared.corpora},
                    scaling_config=ray.train.ScalingConfig(
                        num_workers=capacity.workers,
                        use_gpu=capacity.gpus > 0,
                        resources_per_worker={"CPU": 1, "GPU": capacity.gpus},
                    ),
                    datasets=dict(shared.rows),
                    dataset_config=BlockForEachRank(),
                    run_config=ray.train.RunConfig(name="workers", storage_path=unused),
                ).fit()
        except Exception as error:
            self.ended.set_exception(error)

    def fit(self, job: Job, fingerprint: str, recovery: Recovery | None = None) -> Iterator[Progress]:
        """As `training.loop.fit`, on all the workers."""
        progress = self._order((job, fingerprint, recovery))
        yield progress
        while not progress.last:
            progress = self._order(_NEXT_EPOCH)
            yield progress

    def _order(self, order: Any) -> Progress:
        self.mailbox.put.remote(self.ranks, order)
        answer = self.mailbox.take.remote(_DRIVER)
        while not ray.wait([answer], timeout=0.5)[0]:
            if self.ended.done():
                self.ended.result()
        outcome = ray.get(answer)["outcome"]
        if isinstance(outcome, DivergedError):
            raise outcome
        return outcome

    def close(self) -> None:
        self.mailbox.put.remote(self.ranks, _END)
        self.thread.join(_CLOSING_SECONDS)
