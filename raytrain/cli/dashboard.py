"""`raytrain dashboard`."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from raytrain.messages import say


def dashboard(
    run: Annotated[str, Argument(help="A sweep's folder, finished or not.")],
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8080,
) -> None:
    """Browse a sweep's trials in optuna-dashboard, from this machine only."""
    from raytrain.reporting.dashboard.server import HOST, server

    with server(run, port) as listening, suppress(KeyboardInterrupt):
        print(f"http://{HOST}:{listening.server_port}/dashboard", flush=True)
        say("Open that address in a browser. Ctrl-C stops the dashboard.")
        listening.serve_forever()
