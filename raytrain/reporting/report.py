"""The report of a running, interrupted or finished run."""

from dataclasses import replace

from raytrain.messages import counted
from raytrain.reporting.document import Report, Section
from raytrain.reporting.outcomes import Group, groups
from raytrain.reporting.sections import answer, corpora, curves, experiments, scores, search, times
from raytrain.reporting.tables import REFIT_NOTE
from raytrain.runs.manifest import Manifest
from raytrain.runs.records import Run

SECTIONS = (
    answer.answer,
    scores.scores,
    experiments.ablations,
    experiments.sensitivity,
    corpora.corpora,
    curves.learning_curves,
    search.importance,
    curves.history_lengths,
    times.time_spent,
)


def build_report(manifest: Manifest, run: Run) -> Report:
    found = groups(manifest, run)
    sections = [s for s in (_trimmed(section(found)) for section in SECTIONS) if s.tables or s.figures]
    return Report(manifest.title or "Sweep report", answer.summary(found), _warnings(found), sections)


def _trimmed(section: Section) -> Section:
    """Without the tables and plots that have nothing to show."""
    figures = [
        replace(figure, plots=[plot for plot in figure.plots if any(plot.lines.values())])
        for figure in section.figures
    ]
    return replace(
        section,
        tables=[table for table in section.tables if table.rows],
        figures=[figure for figure in figures if figure.plots or figure.numbers],
    )


def _warnings(found: list[Group]) -> list[str]:
    outcomes, warnings = [outcome for group in found for outcome in group.outcomes], []
    if any(outcome.study.source.kind == "generated" for outcome in outcomes):
        warnings.append(
            "Data sets marked as generated are made up. Their scores say nothing of real reviews."
        )
    if any(outcome.result["refit"] for outcome in outcomes):
        warnings.append(REFIT_NOTE)
    if missing := sum(outcome.test_mse is None for outcome in outcomes):
        done, planned = sum(len(o.trials) for o in outcomes), sum(o.study.trials for o in outcomes)
        warnings.append(
            f"No test result for {missing} of {counted(len(outcomes), 'study', 'studies')}; Scores says why. "
            f"Finished trials: {done:,} of {planned:,}."
        )
    return warnings
