"""Every study's errors: side by side as the MPCAR paper's Table 4, and then in full."""

from raytrain.reporting.document import Cell, Section, Table, difference, error, signed
from raytrain.reporting.outcomes import Group, Outcome
from raytrain.reporting.published import published

RIVAL, OURS = "mpcn", "mpcar"
MOST_COLUMNS = 12
MOST_OPEN_ROWS = 30
# A note is given if a header holds its key.
NOTES = {
    "Difference": "The difference is the test MSE less that of bias, with its paired 95% interval.",
    "MSE, other": "Other seeds retrain a study's winner: mean ± standard deviation (number of seeds).",
    "MAE of": "MAE of median scores a model's median prediction; every other error scores its mean.",
    "Gain": "The gain is mpcn's error less the model's, over the model's, as in the MPCAR paper.",
    "paper*": "* Published figures are from another split and other code: not like for like.",
}


def scores(groups: list[Group]) -> Section:
    labels = dict.fromkeys(outcome.label for group in groups for outcome in group.outcomes)
    side_by_side = len(groups) > 1 and 1 < len(labels) <= MOST_COLUMNS
    tables = [_overview(groups, name) for name in ("mse", "mae")] if side_by_side else []
    for group in groups:
        rows = [_row(group, outcome) for outcome in group.outcomes]
        tables.append(Table.of(group.title, rows, folded=len(rows) > MOST_OPEN_ROWS))
    headers = {header for table in tables for header in table.headers}
    notes = [note for key, note in NOTES.items() if any(key in header for header in headers)]
    return Section("Scores", ["Lower is better. Bold marks the best on validation.", *notes], tables)


def _overview(groups: list[Group], name: str) -> Table:
    rows: list[dict[str, Cell | str]] = []
    for group in groups:
        row: dict[str, Cell | str] = {"Data set": group.title}
        for outcome in group.outcomes:
            tone = outcome.vs_bias.tone if name == "mse" and outcome.vs_bias else None
            text, best = error(outcome.result.get(f"test_{name}")), outcome is group.winner
            row[outcome.label] = Cell(text, strong=best, tone=None if tone == "quiet" else tone)
        if ours := group.find(OURS, {}):
            row[f"Gain of {OURS} over {RIVAL}"] = _gain(group, ours, name)
        rows.append(row)
    scored = any(outcome.test_mse is not None for group in groups for outcome in group.outcomes)
    return Table.of(f"Test {name.upper()}", rows if scored else [])


def _row(group: Group, outcome: Outcome) -> dict[str, Cell | str]:
    best, paper = outcome is group.winner, published(outcome)
    gains = [_gain(group, outcome, name) for name in ("mse", "mae")]
    return {
        "Model": Cell(outcome.label, strong=best),
        "Valid MSE": Cell(error(outcome.valid_mse), strong=best),
        "Test MSE": Cell(error(outcome.test_mse), strong=best),
        "Test MAE": Cell(error(outcome.result.get("test_mae")), strong=best),
        "MAE of median": error(outcome.result.get("test_mae_median")),
        "Difference from bias (95%)": difference(outcome.vs_bias),
        "MSE, other seeds": outcome.over_seeds("mse"),
        "MAE, other seeds": outcome.over_seeds("mae"),
        f"Gain over {RIVAL}, MSE / MAE": " / ".join(filter(None, gains)),
        f"{paper.paper} paper*, {paper.measures}": Cell(paper.errors, tone="quiet"),
        "No result because": Cell(outcome.result.get("error", ""), tone="quiet", prose=True),
    }


def _gain(group: Group, outcome: Outcome, name: str) -> str:
    rival = group.find(RIVAL, outcome.cell)
    if rival is None or rival is outcome:
        return ""
    theirs, own = (each.result.get(f"test_{name}") for each in (rival, outcome))
    return signed(theirs / own - 1, ".1%") if theirs and own else ""
