"""The results, as a command prints them."""

import sys
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from raytrain.inference.folders import ModelFolder
from raytrain.messages import printable
from raytrain.reporting.results import RunResults
from raytrain.reporting.tables.console import show, table
from raytrain.tasks import TASKS, Task
from raytrain.training.evaluation import Evaluation


class _Row(NamedTuple):
    dataset: str
    model: str
    trials: int
    evaluation: Evaluation | None


def show_run(run: RunResults) -> None:
    for task in TASKS.values():
        if results := [result for result in run.results if result.study.task is task]:
            _show(
                task, [_Row(r.study.source.name, r.study.label, len(r.trials), r.evaluation) for r in results]
            )


def show_model(model: ModelFolder) -> None:
    """One trained model, below the baseline."""
    task = model.spec.task
    evaluations = {task.baseline: Evaluation(task, model.evaluation.baseline_scores)}
    evaluations[model.spec.name] = model.evaluation
    _show(task, [_Row(model.dataset, name, 1, evaluation) for name, evaluation in evaluations.items()])


def spread(seeds: pd.Series) -> str:
    """The mean and standard deviation of a score over seeds, and their number."""
    if seeds.empty:
        return ""
    return f"{seeds.mean():.4f}{f' ± {seeds.std():.4f}' if len(seeds) > 1 else ''} ({len(seeds)})"


def _show(task: Task, rows: list[_Row]) -> None:
    keys = [task.valid_key, *task.test_keys[:2]]
    keys += {
        task.as_given_key for row in rows if row.evaluation and task.as_given_key in row.evaluation.scores
    }

    def cells(row: _Row) -> list[str]:
        names, evaluation = [row.dataset, row.model, str(row.trials)], row.evaluation
        if evaluation is None:
            return [*names, *[""] * len(keys), "no result"]
        mean, low, high = evaluation.vs_baseline or (None, None, None)
        difference = (
            "" if mean is None else f"{mean:+.3f}" + ("" if low is None else f" [{low:+.3f}, {high:+.3f}]")
        )
        seeds = [spread(evaluation.over_repeats(task.test_key))] if evaluation.repeats else []
        return [
            *names,
            *(f"{evaluation.scores[key]:.4f}" if key in evaluation.scores else "" for key in keys),
            difference,
            *seeds,
        ]

    headers = ["data set", "model", "trials", *map(task.title, keys), "vs. baseline (95% CI)"]
    if any(row.evaluation and row.evaluation.repeats for row in rows):
        headers.append(f"{task.title(task.test_key)} of other seeds")
    if not sys.stdout.isatty():
        show(table(headers, map(cells, rows), names=2))
        return
    # With its data set's name above it, a table fits in 80 columns.
    for name, own in groupby(rows, key=lambda row: row.dataset):
        print(f"\n{printable(name)}")
        show(table(headers[1:], (cells(row)[1:] for row in own), names=1))
