"""Where the time went."""

from collections import Counter

from raytrain.reporting.report.document import Cell, Section, Table, duration
from raytrain.reporting.report.published import published
from raytrain.reporting.results import Comparison, StudyResult
from raytrain.runs.records import Trial

MOST_OPEN_ROWS = 20
STATUSES = {
    "completed": "Completed",
    "stopped": "Stopped early",
    "paused": "Paused",
    "diverged": "Diverged",
    "failed": "Failed",
}


def time_spent(comparisons: list[Comparison]) -> Section:
    trials: dict[str, list[Trial]] = {}
    winners = []
    for comparison in comparisons:
        for result in comparison.results:
            trials.setdefault(result.study.model, []).extend(result.trials)
            winners += [_winner(comparison, result, result.best)] if result.best else []
    seconds = {model: sum(trial.seconds for trial in own) for model, own in trials.items() if own}
    models = (_model(model, trials[model], spent, max(seconds.values())) for model, spent in seconds.items())
    tables = [
        Table.of("All trials", models),
        Table.of("Each study's best trial", winners, folded=len(winners) > MOST_OPEN_ROWS),
    ]
    notes = [
        "Times are summed over trials, which may have run at once; repeats are not counted. "
        "Training is the passes over the training rows, without validation."
    ]
    if "Published*" in tables[1].headers:
        notes.append("* Published times are from another split, other code and a Tesla K80.")
    return Section("Time spent", notes, tables)


def _model(model: str, trials: list[Trial], seconds: float, longest: float) -> dict[str, Cell | str]:
    ends = Counter[str](trial.status for trial in trials)
    return {
        "Model": model,
        "Trials": f"{len(trials):,}",
        **{header: f"{ends[status]:,}" if ends[status] else "" for status, header in STATUSES.items()},
        "Time": Cell(duration(seconds), bar=seconds / (longest or 1)),
    }


def _winner(comparison: Comparison, result: StudyResult, best: Trial) -> dict[str, Cell | str]:
    seconds = sum(epoch.train_seconds for epoch in best.epochs)
    return {
        "Data set": comparison.title,
        "Model": Cell(result.label, prose=True),
        "Epochs": str(len(best.epochs)),
        "Training": duration(seconds),
        "Each epoch": duration(seconds / len(best.epochs)),
        "Examples a second": f"{sum(e.examples for e in best.epochs) / seconds:,.0f}" if seconds else "",
        "Published*": Cell(duration(published(result).seconds), tone="quiet"),
    }
