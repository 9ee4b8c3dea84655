"""Joining the cluster that a job was submitted to, or starting a private Ray that stays on loopback."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, services, utils
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from raytrain.cluster.waiting import reporting_waits
from raytrain.storage import temporary_folder

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
# For the embedded Ray alone: on a real cluster these would keep the nodes from finding each other.
_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else Ray finds its address by a socket towards 8.8.8.8
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_GRAFANA_HOST": "DISABLED",
    "GLOO_SOCKET_IFNAME": _LOOPBACK,
    "NCCL_SOCKET_IFNAME": _LOOPBACK,
}


def has_cluster() -> bool:
    """A submitted job gets its cluster's address; an http one is only where the shell submits jobs to."""
    address = os.environ.get("RAY_ADDRESS", "").strip()
    return ray.is_initialized() or not (address in ("", "local") or address.startswith("http"))


@contextmanager
def joined() -> Iterator[None]:
    """Connects to the job's cluster, if there is one."""
    with ExitStack() as stack:
        if has_cluster() and not ray.is_initialized():
            stack.enter_context(_connected(logging_level=logging.WARNING))
        if ray.is_initialized():
            stack.enter_context(reporting_waits())
        yield


@contextmanager
def running(dashboard: bool, **resources: Any) -> Iterator[None]:
    """Starts a Ray inside this process, unless one is connected.

    Ray Train needs the dashboard to free the workers of a trial that was killed.
    """
    if ray.is_initialized():
        yield
        return
    options = {"address": "local", "include_dashboard": dashboard, "logging_level": logging.ERROR}
    with private(), _connected(**options, **resources):
        yield


@contextmanager
def _connected(**options: Any) -> Iterator[None]:
    """Ray's own SIGTERM handlers would print a crash report, and end the process before it has tidied up."""
    try:
        with (
            patch.object(utils, "set_sigterm_handler"),
            patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        ):
            ray.init(log_to_driver=False, **options)
        yield
    finally:
        ray.shutdown()


@contextmanager
def private(token: str | None = None) -> Iterator[None]:
    """A Ray started inside this stays on loopback. Without a `token`, it gets one of its own."""
    with (
        temporary_folder() as home,
        patch.dict(os.environ, _EMBEDDED),
        _token(token or secrets.token_hex(32)),
    ):
        os.environ.pop("RAY_ADDRESS", None)
        with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False), _dashboard_home(home):
            yield


@contextmanager
def _token(token: str) -> Iterator[None]:
    """Without one, Ray writes a token into the user's home. It remembers the last that this process used."""
    loader = AuthenticationTokenLoader.instance()
    with patch.dict(os.environ, RAY_AUTH_TOKEN=token):
        loader.reset_cache()
        try:
            yield
        finally:
            loader.reset_cache()


@contextmanager
def _dashboard_home(home: Path) -> Iterator[None]:
    """Keeps Ray's API server, which starts even without a dashboard, from probing cloud metadata addresses.

    It does so even with usage statistics off, unless its home has this file. No other process gets
    that home, so workers still find the user's credentials.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    start = services.start_api_server

    def start_at_home(*arguments: Any, **options: Any) -> Any:
        with patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
            return start(*arguments, **options)

    with patch.object(services, "start_api_server", start_at_home):
        yield
