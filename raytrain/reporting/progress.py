"""A running sweep's progress, in a terminal or a job's log."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.table import Table

from raytrain.messages import counted, say
from raytrain.reporting.tables.console import table
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, Trial
from raytrain.runs.spaces import distinct_trials
from raytrain.runs.winners import REFIT
from raytrain.storage import Location

QUIET_SECONDS = 30  # the longest that a log goes without news of a running trial


def announce(studies: list[Study], resources: str, folder: Location) -> None:
    say("Data sets: " + ", ".join(dict.fromkeys(study.source.name for study in studies)))
    for label, study in {study.label: study for study in studies}.items():
        searched = f" over {', '.join(study.space)}" if study.space else ""
        if study.space and study.trials >= distinct_trials(study.space, study.settings):
            searched += ", which is all that its space has"
        say(f"  {label}: {counted(study.trials, 'trial')}{searched}")
    say(f"{counted(sum(study.trials for study in studies), 'trial')}, {resources}.")
    say(f"Results go to {folder}")


class ProgressBoard:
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
            task, outcome = study.task, trial.error or "on all rows"
            if not (trial.error or study.retraining.endswith(REFIT)):
                outcome = f"{task.title(task.valid_key)} {task.best_score(trial.epochs):.4f}"
            news = (
                f"trial {trial.number} {trial.status} after {counted(len(trial.epochs), 'epoch')}, {outcome}"
            )
            say(f"{study.key} [{self._standing(study)}] {news}")
            self.last_line = time.monotonic()

    def _standing(self, study: Study) -> str:
        best, done = self.run.best(study), f"{len(self.run.finished(study))}/{study.trials}"
        return f"{done} best {score:.4f}" if best and (score := best.score(study.task)) else done

    def _table(self) -> Table:
        cells: dict[str, dict[str, str]] = {}
        studies = [study for study in self.run.studies if not study.retraining]
        for study in studies:
            running = [t for t in self.run.trials[study.key].values() if t.status == "running"]
            epochs = "".join(f" e{len(trial.epochs) + 1}" for trial in running)
            cells.setdefault(study.source.name, {})[study.label] = self._standing(study) + epochs
        labels = list(dict.fromkeys(study.label for study in studies))
        rows = ([name, *(row.get(label, "") for label in labels)] for name, row in cells.items())
        return table(["trials, best on validation", *labels], rows, names=1 + len(labels))
