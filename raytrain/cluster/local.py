"""A head on loopback for trying job submission: `python -m raytrain.cluster.local [ray start's options]`."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from raytrain.cluster.environment import variables
from raytrain.cluster.ray_internals import ray_start, users_cluster_token
from raytrain.cluster.startup import private

# Only the dashboard has a fixed port, so that nothing else on the machine is in the way.
_ANY_PORT = ("port", "dashboard-agent-listen-port", "min-worker-port", "max-worker-port")


def serve(options: Sequence[str]) -> None:
    """Runs until it is interrupted."""
    job_python = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with private(users_cluster_token()), variables(PATH=job_python):
        ray_start(["--head", "--block", *(f"--{port}=0" for port in _ANY_PORT), *options])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: sys.exit())  # Ctrl-C is the way to end it, and no error
    serve(sys.argv[1:])
