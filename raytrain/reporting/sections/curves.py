"""Each winner's error by epoch, and by how much is known of the user and the item."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from raytrain.models import BASELINE
from raytrain.reporting.document import Cell, Figure, Plot, Section, Table, error
from raytrain.reporting.outcomes import Group, Outcome, ranked
from raytrain.training.checkpoints import Epoch

MOST_LINES = 10
PARTIES = ("user", "item")
BINS = {0: "0", 1: "1+", 3: "3+", 5: "5+", 10: "10+", 20: "20+", 50: "50+"}  # by fewest ratings
FEWEST_ROWS = 20  # for a point in a plot


def learning_curves(groups: list[Group]) -> Section:
    figures = []
    for group in groups:
        for title, outcomes in _bundles(group):
            epochs = {o.label: o.best.epochs for o in outcomes if o.best}
            if all(len(run) == 1 for run in epochs.values()):
                continue
            plots = [
                Plot("epoch", "Valid MSE", _by_epoch(epochs, "valid_mse"), group.baseline.valid_mse),
                Plot("epoch", "Train MSE", _by_epoch(epochs, "train_mse")),
            ]
            figures.append(Figure(title, plots))
    note = "Each study's best trial. The model that is kept is that of its lowest validation MSE."
    return Section("Learning curves", [note], figures=figures)


def _by_epoch(epochs: dict[str, list[Epoch]], key: str) -> dict[str, dict[float, float]]:
    return {name: {n: getattr(epoch, key) for n, epoch in enumerate(run, 1)} for name, run in epochs.items()}


def history_lengths(groups: list[Group]) -> Section:
    figures = []
    for group in groups:
        for title, outcomes in list(_bundles(group)) or [(group.title, [])]:
            binned = {o.label: bins for o in (group.baseline, *outcomes) if (bins := _binned(o))}
            if binned:
                figures.append(Figure(title, [_plot(binned, party) for party in PARTIES], _numbers(binned)))
    note = (
        "Test MSE by the number of training ratings that the user, or the item, has. Each bin ends where the "
        f"next starts. Bins of under {FEWEST_ROWS} test rows are in the numbers but not in the plots."
    )
    return Section("Error by history length", [note], figures=figures)


def _bundles(group: Group) -> Iterator[tuple[str, list[Outcome]]]:
    """The studies besides the baseline, few enough at a time to tell their lines apart."""
    outcomes = [o for o in group.outcomes if o.best and o.study.model != BASELINE]
    if len(outcomes) <= MOST_LINES:
        yield from [(group.title, outcomes)] if outcomes else []
        return
    for model in dict.fromkeys(outcome.study.model for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.study.model == model]
        best = ranked(own)[:MOST_LINES]
        cut = f", the best {len(best)} of {len(own)} on validation" * (len(best) < len(own))
        yield f"{group.title}: {model}{cut}", [outcome for outcome in own if outcome in best]


Binned = dict[str, pd.DataFrame]  # by party: the `mean` squared error and the `size` of each bin


def _binned(outcome: Outcome) -> Binned:
    rows = outcome.test_rows(*(f"{party}_ratings" for party in PARTIES))
    if rows is None:
        return {}
    bins = {party: np.digitize(rows[f"{party}_ratings"], list(BINS)) - 1 for party in PARTIES}
    return {party: rows.squared.groupby(bins[party]).agg(["mean", "size"]) for party in PARTIES}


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
                rows.setdefault((party, x), {**start})[name] = error(mean)
    return Table.of("Numbers", rows.values(), folded=True)
