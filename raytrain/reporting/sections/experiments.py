"""What each axis of a grid does: a curve where it has several numbers, and otherwise paired differences."""

from collections.abc import Iterator
from typing import Any

from raytrain.reporting.document import Cell, Figure, Gap, Plot, Section, Table, difference, error, signed
from raytrain.reporting.outcomes import Group, Outcome, ranked
from raytrain.training.metrics import paired_interval

# Models, and switches, that take a part out. Their rows put it back, so that "Helps" answers the question.
ABLATIONS = {"mpcar-rg": ("mpcar", "Does the fusion gate help?")}
REMOVALS = {"shuffle_reviews": "Does the text help?"}
EFFECTS = {"good": "Helps", "bad": "Hurts", "quiet": "Unclear"}
FEWEST_POINTS = 3


def sensitivity(groups: list[Group]) -> Section:
    note = (
        "Each point is a study. Where the grid has other axes, it is the one that is best on validation "
        "across them. Choose a value by validation, not by test."
    )
    figures = [
        _curves(group, axis, sorted(values))
        for group in groups
        for axis, values in _axes(group).items()
        if _is_scale(values)
    ]
    return Section("Sensitivity", [note], figures=figures)


def ablations(groups: list[Group]) -> Section:
    note = (
        "Each row makes one change and scores both models on the same test rows. Below zero, the change "
        "lowered the test MSE. The interval covers the choice of test users, not of seeds."
    )
    rows: dict[str, list[dict[str, Cell | str]]] = {}
    for group in groups:
        for question, before, after in _pairs(group):
            if gap := _gap(before, after):
                rows.setdefault(question, []).append(_row(group, before, after, gap))
    return Section("Ablations", [note], [Table.of(question, found) for question, found in rows.items()])


def _axes(group: Group) -> dict[str, list[Any]]:
    cells = [outcome.cell for outcome in group.outcomes]
    names = dict.fromkeys(axis for cell in cells for axis in cell)
    return {axis: list(dict.fromkeys(cell[axis] for cell in cells if axis in cell)) for axis in names}


def _is_scale(values: list[Any]) -> bool:
    return len(values) >= FEWEST_POINTS and all(isinstance(value, int | float) for value in values)


def _curves(group: Group, axis: str, values: list[float]) -> Figure:
    # Evenly spaced, which suits grids on a linear scale and on a logarithmic one.
    points: dict[str, dict[float, Outcome]] = {o.study.model: {} for o in group.outcomes if axis in o.cell}
    for outcome in ranked(o for o in group.outcomes if axis in o.cell):
        points[outcome.study.model].setdefault(values.index(outcome.cell[axis]), outcome)
    ticks: dict[float, str] = {position: f"{value:g}" for position, value in enumerate(values)}

    def plot(name: str, score: str) -> Plot:
        lines = {
            model: {x: y for x, outcome in line.items() if (y := getattr(outcome, score)) is not None}
            for model, line in points.items()
        }
        return Plot(axis, name, lines, getattr(group.baseline, score), ticks)

    return Figure(f"{group.title}: {axis}", [plot("Valid MSE", "valid_mse"), plot("Test MSE", "test_mse")])


def _pairs(group: Group) -> Iterator[tuple[str, Outcome, Outcome]]:
    """Studies that differ in one thing. An axis's values are set against its first, or against a removal."""
    axes = {axis: values for axis, values in _axes(group).items() if not _is_scale(values)}
    for outcome in group.outcomes:
        model, cell = outcome.study.model, outcome.cell
        if model in ABLATIONS and (whole := group.find(ABLATIONS[model][0], cell)):
            yield ABLATIONS[model][1], outcome, whole
        for axis in (axis for axis in axes if axis in cell):
            first = True if axis in REMOVALS else axes[axis][0]
            before = group.find(model, cell | {axis: first})
            if before and before is not outcome:
                yield REMOVALS.get(axis, f"The effect of {axis}"), before, outcome


def _gap(before: Outcome, after: Outcome) -> Gap | None:
    old, new = before.test_rows("user", "item"), after.test_rows("user", "item")
    if old is None or new is None:
        return None
    both = old.merge(new, on=["user", "item"], suffixes=("_old", "_new"))
    return Gap(*paired_interval((both.squared_new - both.squared_old).to_numpy(), both.user.factorize()[0]))


def _row(group: Group, before: Outcome, after: Outcome, gap: Gap) -> dict[str, Cell | str]:
    changed = [f"{axis}={value}" for axis, value in after.cell.items() if before.cell.get(axis) != value]
    old, new = (outcome.result.get("repeat_mse") for outcome in (before, after))
    return {
        "Data set": group.title,
        "From": Cell(before.label, prose=True),
        "To": Cell(changed[0] if before.study.model == after.study.model else after.study.model, prose=True),
        "Effect": Cell(EFFECTS[gap.tone], strong=gap.tone != "quiet", tone=gap.tone, prose=True),
        "Test MSE before": error(before.test_mse),
        "After": error(after.test_mse),
        "Difference (95%)": difference(gap),
        "Over other seeds": signed(new - old if old and new else None),
    }
