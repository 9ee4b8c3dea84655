"""What a sweep shows in a terminal or a job's log."""

import sys
import time
from types import TracebackType
from typing import Any, Self

import pandas as pd
from rich.console import Console
from rich.live import Live
from rich.table import Table

from raytrain.messages import printable, say
from raytrain.reporting.text import show, table
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, Trial

QUIET_SECONDS = 30  # the longest that a log goes without news of a running trial


def label(row: Any) -> str:
    """A result's model and variant, as its folder is named."""
    return f"{row.model}@{row.variant}" if row.variant else row.model


def show_results(results: pd.DataFrame) -> None:
    def cells(row: Any) -> list[str]:
        names = [row.dataset, label(row), row.trials]
        if pd.isna(row.test_mse):
            return [*names, "", "", "", "no result"]
        gap = "" if pd.isna(row.vs_bias) else f"{row.vs_bias:+.3f}"
        gap += "" if pd.isna(row.vs_bias_low) else f" [{row.vs_bias_low:+.3f}, {row.vs_bias_high:+.3f}]"
        spread = "" if pd.isna(row.repeat_mse_std) else f" ± {row.repeat_mse_std:.4f}"
        seeds = [] if pd.isna(row.repeat_mse) else [f"{row.repeat_mse:.4f}{spread} ({row.repeats})"]
        return [*names, f"{row.valid_mse:.4f}", f"{row.test_mse:.4f}", f"{row.test_mae:.4f}", gap, *seeds]

    headers = [
        "data set",
        "model",
        "trials",
        "valid MSE",
        "test MSE",
        "test MAE",
        "test less bias's [95%]",
    ]
    headers += ["test MSE of other seeds"] * bool(results.repeat_mse.notna().any())
    if not sys.stdout.isatty():
        show(table(headers, map(cells, results.itertuples()), names=2))
        return
    # With its data set's name above it, a table fits in 80 columns.
    for name, rows in results.groupby("dataset", sort=False):
        print(f"\n{printable(str(name))}")
        show(table(headers[1:], (cells(row)[1:] for row in rows.itertuples()), names=1))


class Board:
    """Progress by study: a live table in a terminal, and otherwise a line for each finished trial."""

    def __init__(self, run: Run) -> None:
        self.run, self.last_line = run, time.monotonic()
        self.live = Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self.live.console.is_terminal:
            self.live.update(self._table())
            self.live.start(refresh=True)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.live.is_started:
            self.live.stop()

    def update(self, study: Study, trial: Trial) -> None:
        if self.live.is_started:
            self.live.update(self._table(), refresh=True)
        overdue = time.monotonic() - self.last_line > QUIET_SECONDS
        if trial.error or (not self.live.is_started and (trial.status != "running" or overdue)):
            error = min((epoch.valid_mse for epoch in trial.epochs), default=0)  # a refit has none
            outcome = trial.error or (f"valid MSE {error:.4f}" if error else "on all rows")
            news = f"trial {trial.number} {trial.status} after {len(trial.epochs)} epochs, {outcome}"
            say(f"{study.key} [{self._standing(study)}] {news}")
            self.last_line = time.monotonic()

    def _standing(self, study: Study) -> str:
        best = self.run.best(study)
        return f"{len(self.run.finished(study))}/{study.trials}" + (
            f" best {best.valid_mse:.4f}" if best and best.valid_mse else ""
        )

    def _table(self) -> Table:
        cells: dict[str, dict[str, str]] = {}
        for study in self.run.studies:
            running = [t for t in self.run.trials[study.key].values() if t.status == "running"]
            epochs = "".join(f" e{len(trial.epochs) + 1}" for trial in running)
            cells.setdefault(study.source.name, {})[study.label] = self._standing(study) + epochs
        labels = list(dict.fromkeys(study.label for study in self.run.studies))
        rows = ([name, *(row.get(label, "") for label in labels)] for name, row in cells.items())
        return table(["trials, best valid MSE", *labels], rows, names=1 + len(labels))
