"""Each winner's error by epoch, and by how much is known of the user and the item."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from raytrain.reporting.report.document import Cell, Figure, Plot, Section, Table, header, score
from raytrain.reporting.results import Comparison, StudyResult, ranked
from raytrain.tasks import RATING, Epoch

MOST_LINES = 10
PARTIES = ("user", "item")
BINS = {0: "0", 1: "1+", 3: "3+", 5: "5+", 10: "10+", 20: "20+", 50: "50+"}  # by fewest ratings
FEWEST_ROWS = 20  # for a point in a plot


def learning_curves(comparisons: list[Comparison]) -> Section:
    figures = []
    for comparison in comparisons:
        for title, results in _bundles(comparison):
            epochs = {r.label: r.best.epochs for r in results if r.best}
            if all(len(run) == 1 for run in epochs.values()):
                continue
            task = comparison.task
            plots = [
                Plot(
                    "epoch",
                    header(task, task.valid_key),
                    _by_epoch(epochs, task.valid_key),
                    level(comparison.baseline, comparison.baseline.valid_score),
                ),
                Plot("epoch", header(task, task.train_key), _by_epoch(epochs, task.train_key)),
            ]
            figures.append(Figure(title, plots))
    note = "Each study's best trial. The model that is kept is that of its best epoch on validation."
    return Section("Learning curves", [note], figures=figures)


def level(baseline: StudyResult, y: float | None) -> tuple[str, float] | None:
    return None if y is None else (baseline.study.model, y)


def _by_epoch(epochs: dict[str, list[Epoch]], key: str) -> dict[str, dict[float, float]]:
    return {
        name: {n: getattr(epoch, key) for n, epoch in enumerate(run, 1) if hasattr(epoch, key)}
        for name, run in epochs.items()
    }


def history_lengths(comparisons: list[Comparison]) -> Section:
    figures = []
    for comparison in (comparison for comparison in comparisons if comparison.task is RATING):
        for title, results in list(_bundles(comparison)) or [(comparison.title, [])]:
            binned = {r.label: bins for r in (comparison.baseline, *results) if (bins := _binned(r))}
            if binned:
                figures.append(Figure(title, [_plot(binned, party) for party in PARTIES], _numbers(binned)))
    note = (
        "Test MSE by the number of training ratings that the user, or the item, has. Each bin ends where the "
        f"next starts. Bins of under {FEWEST_ROWS} test rows are in the numbers but not in the plots."
    )
    return Section("Error by history length", [note], figures=figures)


def _bundles(comparison: Comparison) -> Iterator[tuple[str, list[StudyResult]]]:
    """The studies besides the baseline, few enough at a time to tell their lines apart."""
    results = [r for r in comparison.results if r.best and r is not comparison.baseline]
    if len(results) <= MOST_LINES:
        yield from [(comparison.title, results)] if results else []
        return
    for model in dict.fromkeys(result.study.model for result in results):
        own = [result for result in results if result.study.model == model]
        best = ranked(own)[:MOST_LINES]
        cut = f", the best {len(best)} of {len(own)} on validation" * (len(best) < len(own))
        yield f"{comparison.title}: {model}{cut}", [result for result in own if result in best]


Binned = dict[str, pd.DataFrame]  # by party: the `mean` squared error and the `size` of each bin


def _binned(result: StudyResult) -> Binned:
    rows = result.test_predictions()
    if rows is None:
        return {}
    bins = {party: np.digitize(rows[f"{party}_ratings"], list(BINS)) - 1 for party in PARTIES}
    errors = pd.Series(RATING.unit_scores(rows))
    return {party: errors.groupby(bins[party]).agg(["mean", "size"]) for party in PARTIES}


def _plot(binned: dict[str, Binned], party: str) -> Plot:
    lines = {
        name: {float(x): mean for x, mean, size in bins[party].itertuples() if size >= FEWEST_ROWS}
        for name, bins in binned.items()
    }
    return Plot(f"ratings of the {party}", "Test MSE", lines, ticks=dict(enumerate(BINS.values())))


def _numbers(binned: dict[str, Binned]) -> Table:
    rows: dict[tuple[str, int], dict[str, Cell | str]] = {}
    for name, bins in binned.items():
        for party in PARTIES:
            for x, mean, size in bins[party].itertuples():
                start = {"Ratings": f"{party} {list(BINS.values())[x]}", "Test rows": f"{size:,}"}
                rows.setdefault((party, x), {**start})[name] = score(mean)
    return Table.of("Numbers", rows.values(), folded=True)
