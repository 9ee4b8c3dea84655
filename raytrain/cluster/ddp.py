"""The training loop on Ray Train's workers, under DistributedDataParallel.

Starting the workers takes far longer than a small trial, so one group trains many models in turn. They
train an epoch for each order that they get, so a trial is stopped simply by ordering the next one.

Ray Train starts new workers when a node is drained. Each set of workers therefore announces itself, with
an attempt ID that its orders are addressed to, and a new set is given the trial again from its checkpoint.
"""

import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import Any

import ray
import ray.train
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.files import on_this_node
from raytrain.cluster.mailbox import END, Mailbox
from raytrain.cluster.ray_internals import scratch_folder
from raytrain.messages import GpuError, NoResultError
from raytrain.training.devices import require_gpu

_DRIVER, _NEXT = "driver", "next"
_CLOSING_SECONDS = 30


class WorkersFailedError(NoResultError):
    """A worker raised an error or was lost, and its group has ended."""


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
    from raytrain.training.distributed import Replica

    mailbox, context = config["mailbox"], ray.train.get_context()
    replica = Replica(get_device(), context.get_world_rank(), context.get_world_size())
    attempt, outcome = replica.from_rank_0(lambda: uuid.uuid4().hex), None
    while True:
        if replica.rank == 0:  # pickled here, so that the mailbox needs none of its classes
            ray.get(mailbox.put.remote([_DRIVER], (attempt, pickle.dumps(outcome))))
        if (message := ray.get(mailbox.take.remote((attempt, replica.rank)))) == END:
            return
        if message != _NEXT:
            outcomes = ray.get(message[0])(replica)
        outcome = next(outcomes)


class WorkerGroup:
    def __init__(self, capacity: Capacity) -> None:
        # On this node, so that it is not lost with a worker's.
        self.mailbox = Mailbox.options(label_selector=on_this_node()).remote()  # type: ignore[attr-defined]
        self.size, self.attempt = capacity.workers, ""
        self.ended: Future[None] = Future()
        self.thread = Thread(target=self._serve, args=(capacity,), daemon=True)
        self.thread.start()

    def _serve(self, capacity: Capacity) -> None:
        try:
            TorchTrainer(
                _work,
                train_loop_config={"mailbox": self.mailbox},
                torch_config=_GpuConfig() if capacity.gpus else None,
                scaling_config=ray.train.ScalingConfig(
                    num_workers=capacity.workers,
                    use_gpu=capacity.gpus > 0,
                    resources_per_worker={"CPU": 1, "GPU": capacity.gpus},
                ),
                # Train needs a folder, though the checkpoints are ours.
                run_config=ray.train.RunConfig(storage_path=scratch_folder()),
            ).fit()
        except Exception as error:
            self.ended.set_exception(_plain(error))

    def run(self, order: Callable[[], ray.ObjectRef]) -> Iterator[Any]:
        """What rank 0 yields, for as long as the caller asks.

        `order` gives a reference to a generator function of a `Replica`, and is asked again for new workers.
        """
        self._send([order()])
        while True:
            attempt, outcome = self._receive()
            if outcome is None:
                self.attempt = attempt
                self._send([order()])
            elif attempt == self.attempt:
                yield outcome
                self._send(_NEXT)

    def _send(self, order: Any) -> None:
        if self.attempt:
            self.mailbox.put.remote([(self.attempt, rank) for rank in range(self.size)], order)

    def _receive(self) -> tuple[str, Any]:
        """An outcome of None announces new workers."""
        reply = self.mailbox.take.remote(_DRIVER)
        while not ray.wait([reply], timeout=0.5)[0]:
            if self.ended.done():
                self.ended.result()
        attempt, outcome = ray.get(reply)
        return attempt, pickle.loads(outcome)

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
