"""A running sweep's progress, in a terminal or a job's log."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.table import Table

from raytrain.messages import counted, say
from raytrain.reporting.text import table
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, Trial

QUIET_SECONDS = 30  # the longest that a log goes without news of a running trial


class Board:
    """Progress by study: a live table in a terminal, and otherwise a line for each finished trial."""

    def __init__(self, run: Run) -> None:
        self.run, self.last_line = run, time.monotonic()
        console = Console(stderr=True)
        self.live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if self.live.console.is_terminal:
            self.live.update(self._table())
            self.live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self.live.is_started:
            self.live.stop()

    def update(self, study: Study, trial: Trial) -> None:
        if self.live.is_started:
            self.live.update(self._table(), refresh=True)
        overdue = time.monotonic() - self.last_line > QUIET_SECONDS
        if trial.error or (not self.live.is_started and (trial.status != "running" or overdue)):
            error = min((epoch.valid_mse for epoch in trial.epochs), default=0)  # a refit has none
            outcome = trial.error or (f"valid MSE {error:.4f}" if error else "on all rows")
            news = (
                f"trial {trial.number} {trial.status} after {counted(len(trial.epochs), 'epoch')}, {outcome}"
            )
            say(f"{study.key} [{self._standing(study)}] {news}")
            self.last_line = time.monotonic()

    def _standing(self, study: Study) -> str:
        best, done = self.run.best(study), f"{len(self.run.finished(study))}/{study.trials}"
        return f"{done} best {best.valid_mse:.4f}" if best and best.valid_mse else done

    def _table(self) -> Table:
        cells: dict[str, dict[str, str]] = {}
        for study in self.run.studies:
            running = [t for t in self.run.trials[study.key].values() if t.status == "running"]
            epochs = "".join(f" e{len(trial.epochs) + 1}" for trial in running)
            cells.setdefault(study.source.name, {})[study.label] = self._standing(study) + epochs
        labels = list(dict.fromkeys(study.label for study in self.run.studies))
        rows = ([name, *(row.get(label, "") for label in labels)] for name, row in cells.items())
        return table(["trials, best valid MSE", *labels], rows, names=1 + len(labels))
