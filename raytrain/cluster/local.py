"""A head on loopback for trying job submission: `python -m raytrain.cluster.local [ray start's options]`."""

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

from ray._private import node, utils
from ray.autoscaler._private.auth_token import load_or_create_cluster_token
from ray.scripts import scripts

from raytrain.cluster.startup import private

# Only the dashboard has a fixed port, so that nothing else on the machine is in the way.
_ANY_PORT = ("port", "dashboard-agent-listen-port", "min-worker-port", "max-worker-port")


def serve(options: Sequence[str]) -> None:
    """Runs until it is interrupted."""
    job_python = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with (
        private(load_or_create_cluster_token()),  # the token that `ray job submit` will read
        patch.dict(os.environ, PATH=job_python),
        # Any other kind of cluster sends one report to say that its usage statistics are off.
        patch.object(node, "Node", partial(node.Node, ray_init_cluster=True)),
        # The file would outlive the head, and send the next `ray.init()` to it.
        patch.object(utils, "write_ray_address"),
        # No option turns off the Ray Client's server, which jobs have no use for.
        patch.object(scripts, "get_ray_client_dependency_error", ImportError),
    ):
        scripts.start(["--head", "--block", *(f"--{port}=0" for port in _ANY_PORT), *options])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: sys.exit())  # Ctrl-C is the way to end it, and no error
    serve(sys.argv[1:])
