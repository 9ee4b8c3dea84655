"""Ray waits in silence for workers that the cluster lacks. This says what a command is waiting for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import ray
from ray.exceptions import RayError

from raytrain.cluster.ray_internals import latest_launch_failure
from raytrain.messages import counted, say

POLL_SECONDS, FIRST_NOTICE_SECONDS, LONGEST_SILENCE_SECONDS = 3.0, 10.0, 600.0


@contextmanager
def reporting_waits() -> Iterator[None]:
    ended = Event()
    watcher = Thread(target=_watch, args=(ended,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(ended: Event) -> None:
    since, due, idle_polls = time.monotonic(), FIRST_NOTICE_SECONDS, 0
    while not ended.wait(POLL_SECONDS):
        with suppress(RayError):  # the command itself reports a cluster that has gone
            missing = _missing_workers()
            # Ray Train withdraws its request for a moment every minute, and that does not end the wait.
            idle_polls = 0 if missing else idle_polls + 1
            if idle_polls > 1:
                since, due = time.monotonic(), FIRST_NOTICE_SECONDS
            elif missing and (waited := time.monotonic() - since) >= due:
                say(_notice(missing, waited))
                due = waited + min(3 * waited, LONGEST_SILENCE_SECONDS)


def _missing_workers() -> list[dict[str, float]]:
    """The resources of each worker that this job has asked for and not got."""
    job = ray.get_runtime_context().get_job_id()  # a placement group's ID ends with that of its job
    return [
        bundle
        for name, group in ray.util.placement_group_table().items()
        if name.endswith(job) and group["state"] == "PENDING"
        for bundle in group["bundles"].values()
        if "CPU" in bundle
    ]


def _notice(missing: list[dict[str, float]], waited: float) -> str:
    kind = "GPU" if any("GPU" in bundle for bundle in missing) else "CPU"
    total, free = ray.cluster_resources().get(kind, 0), ray.available_resources().get(kind, 0)
    failure = latest_launch_failure()
    return (
        f"Waiting for {counted(len(missing), f'{kind} worker')}, for {waited:.0f} s so far. "
        f"The cluster has {total:g} {kind}s, with {free:g} free. "
        + (f"A node failed to start: {failure.rstrip('.')}. " if failure else "")
        + "See `ray status` on the head, then your cloud's quota and spot capacity, "
        "or `kubectl describe pod` for a pending worker."
    )
