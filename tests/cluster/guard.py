"""An environment in which no Python process can reach beyond loopback unnoticed."""

import os

# Loaded by every Python process of the job. It stops a connection before it is made, and writes it down.
GUARD = """
import os, socket, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    local = host in (None, "", "localhost", "127.0.0.1", "::1", socket.gethostname())
    with open(os.environ["CONNECTIONS"], "a") as log:
        print("local" if local else f"{host} from {sys.argv}", file=log)
    if not local:
        raise OSError("refused by the test")

sys.addaudithook(guard)
"""


def guarded_environment(folder):
    """A new user's: an empty home, and none of the switches that keep Ray quiet."""
    (folder / "home").mkdir()
    (folder / "sitecustomize.py").write_text(GUARD)
    switches = ("RAY_USAGE", "RAY_ENABLE", "RAY_GRAFANA", "GLOO_", "NCCL_", "RAYTRAIN_RUNS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(switches)}
    return kept | {
        "HOME": str(folder / "home"),
        "PYTHONPATH": str(folder),
        "CONNECTIONS": str(folder / "log"),
    }
