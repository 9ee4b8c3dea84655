"""The best model for each data set, and whether it beats the baseline."""

from raytrain.messages import counted
from raytrain.reporting.report.document import Cell, Section, Table, Tone, difference, score, tone
from raytrain.reporting.results import Comparison, ranked
from raytrain.reporting.tables.terminal import spread
from raytrain.tasks import Task

VERDICTS: dict[Tone, str] = {"good": "Yes", "bad": "No: it is worse", "quiet": "Unclear"}
CLAIMS = {"good": "and it beats", "bad": "but on test it is worse than", "quiet": "but does not clearly beat"}


def by_task(comparisons: list[Comparison]) -> dict[Task, list[Comparison]]:
    tasks = dict.fromkeys(comparison.task for comparison in comparisons)
    return {task: [comparison for comparison in comparisons if comparison.task is task] for task in tasks}


def answer(comparisons: list[Comparison]) -> Section:
    tasks = by_task(comparisons)
    notes = [
        f"The best {task.name} model is the one with the {'highest' if task.higher_is_better else 'lowest'} "
        f"validation {task.label}; test scores have no part in the choice. It beats {task.baseline}, "
        f"{task.baseline_description}, only if the whole paired 95% interval of their difference in test "
        f"{task.label} is {'above' if task.higher_is_better else 'below'} zero."
        for task in tasks
    ]
    tables = [Table.of(task.name.title() * (len(tasks) > 1), map(_row, own)) for task, own in tasks.items()]
    return Section("Best models", notes, tables)


def summary(comparisons: list[Comparison]) -> str:
    """The answer in one sentence for each task."""
    return " ".join(dict.fromkeys(_summary(task, own) for task, own in by_task(comparisons).items()))


def _summary(task: Task, comparisons: list[Comparison]) -> str:
    scored = [(c, c.winner) for c in comparisons if c.winner and c.winner.evaluation]
    if not scored:
        return "No chosen model has been scored on the test rows yet."
    if all(len(ranked(comparison.results)) <= 1 for comparison in comparisons):
        return f"Only the {task.baseline} baseline has a {task.name} result."
    ending = ", so far." if any(comparison.unfinished for comparison in comparisons) else "."
    if len(comparisons) > 1:
        wins = sum(tone(winner.vs_baseline, task) == "good" for _, winner in scored)
        one_each = len({comparison.baseline.study.source for comparison in comparisons}) == len(comparisons)
        cases = counted(len(scored), "data set" if one_each else "split")
        return f"The best model clearly beats {task.baseline} on {wins} of {cases}{ending}"
    comparison, winner = scored[0]
    if winner.vs_baseline is None:
        return f"On {comparison.title}, no model does better than {task.baseline} on validation{ending}"
    claim = CLAIMS[tone(winner.vs_baseline, task)]
    return f"{winner.label} is the best model for {comparison.title}, {claim} {task.baseline}{ending}"


def _row(comparison: Comparison) -> dict[str, Cell | str]:
    task, winner = comparison.task, comparison.winner
    if winner is None:
        return {"Data set": comparison.title, "Best model": Cell("no result", tone="quiet", prose=True)}
    return {
        "Data set": comparison.title,
        "Best model": Cell(winner.label + " (so far)" * comparison.unfinished, strong=True, prose=True),
        f"Beats {task.baseline}?": _verdict(comparison),
        f"Valid {task.label}": score(winner.valid_score),
        f"Test {task.label}": score(winner.test_score),
        "Other seeds": spread(winner.over_repeats(task.test_key)),
        f"Test {task.label} of {task.baseline}": score(comparison.baseline.test_score),
        "Difference (95%)": difference(winner.vs_baseline, task),
    }


def _verdict(comparison: Comparison) -> Cell:
    winner, *others = ranked(comparison.results)
    if winner is comparison.baseline:
        return Cell("No model does" if others else "Nothing to compare", tone="quiet", prose=True)
    if winner.vs_baseline is None:
        return Cell("Not tested yet", tone="quiet", prose=True)
    found = tone(winner.vs_baseline, comparison.task)
    return Cell(VERDICTS[found], strong=found != "quiet", tone=found, prose=True)
