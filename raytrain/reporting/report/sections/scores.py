"""Every study's scores: side by side as the MPCAR paper's Table 4, and then in full."""

from raytrain.reporting.report.document import Cell, Section, Table, difference, header, score, signed, tone
from raytrain.reporting.report.published import published
from raytrain.reporting.report.sections.answer import by_task
from raytrain.reporting.results import Comparison, StudyResult
from raytrain.reporting.tables.terminal import spread

RIVAL, OURS = "mpcn", "mpcar"
MOST_COLUMNS = 12
MOST_OPEN_ROWS = 30
# A note is given if a header holds its key.
NOTES = {
    "Difference": "The difference is the test score less the baseline's, with its paired 95% interval.",
    ", other": "Other seeds retrain a study's winner: mean ± standard deviation (number of seeds).",
    "MAE of": "MAE of median scores a model's median prediction; every other error scores its mean.",
    "as given": "As given, the test rows include the copies of earlier reviews, which flatter a model.",
    "Coverage": "Coverage is the share of the catalogue that is in some test user's list.",
    "Gain": "The gain is mpcn's error less the model's, over the model's, as in the MPCAR paper.",
    "paper*": "* Published figures are from another split and other code: not like for like.",
}


def scores(comparisons: list[Comparison]) -> Section:
    tables, notes = [], []
    for task, own in by_task(comparisons).items():
        notes.append(f"For {task.name}, {'higher' if task.higher_is_better else 'lower'} is better.")
        labels = {result.label for comparison in own for result in comparison.results}
        if len(own) > 1 and 1 < len(labels) <= MOST_COLUMNS:
            tables += [_overview(own, key) for key in task.test_keys[:2]]
        for comparison in own:
            rows = [_row(comparison, result) for result in comparison.results]
            tables.append(Table.of(comparison.title, rows, folded=len(rows) > MOST_OPEN_ROWS))
    headers = {name for table in tables for name in table.headers}
    explained = [note for key, note in NOTES.items() if any(key in name for name in headers)]
    return Section("Scores", [" ".join([*notes, "Bold marks the best on validation."]), *explained], tables)


def _overview(comparisons: list[Comparison], key: str) -> Table:
    task, rows = comparisons[0].task, []
    for comparison in comparisons:
        row: dict[str, Cell | str] = {"Data set": comparison.title}
        for result in comparison.results:
            found = tone(result.vs_baseline, task) if key == task.test_key else "quiet"
            best = result is comparison.winner
            row[result.label] = Cell(score(result.score(key)), best, None if found == "quiet" else found)
        if ours := comparison.find(OURS, {}):
            row[f"Gain of {OURS} over {RIVAL}"] = _gain(comparison, ours, key)
        rows.append(row)
    scored = any(result.evaluation for comparison in comparisons for result in comparison.results)
    return Table.of(header(task, key), rows if scored else [])


def _row(comparison: Comparison, result: StudyResult) -> dict[str, Cell | str]:
    task, best, paper = comparison.task, result is comparison.winner, published(result)
    main_keys = task.test_keys[:2]
    return {
        "Model": Cell(result.label, strong=best),
        header(task, task.valid_key): Cell(score(result.valid_score), strong=best),
        **{header(task, key): Cell(score(result.score(key)), strong=best) for key in task.test_keys},
        **{header(task, key): score(result.score(key)) for key in task.extra_keys},
        f"Difference from {task.baseline} (95%)": difference(result.vs_baseline, task),
        **{
            f"{task.title(key).removeprefix('test ')}, other seeds": spread(result.over_repeats(key))
            for key in main_keys
        },
        f"Gain over {RIVAL}, MSE / MAE": " / ".join(
            filter(None, (_gain(comparison, result, k) for k in main_keys))
        ),
        f"{paper.paper} paper*, {paper.measures}": Cell(paper.errors, tone="quiet"),
        "No result because": Cell(result.error or "", tone="quiet", prose=True),
    }


def _gain(comparison: Comparison, result: StudyResult, key: str) -> str:
    rival = comparison.find(RIVAL, result.cell)
    if rival is None or rival is result:
        return ""
    theirs, own = rival.score(key), result.score(key)
    return signed(theirs / own - 1, ".1%") if theirs and own else ""
