"""The files that a sweep leaves for its user, made from its records."""

import pandas as pd

from raytrain.reporting.page import html
from raytrain.reporting.report import build_report
from raytrain.reporting.studies import as_sqlite
from raytrain.reporting.tables import results_table, trials_table
from raytrain.runs.manifest import Manifest
from raytrain.runs.records import Run
from raytrain.storage import write

REPORT = "report.html"


def write_outputs(manifest: Manifest, run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Writes them all, and returns the tables of results and of trials."""
    results, trials = results_table(manifest, run), trials_table(run)
    write(run.folder / "trials.csv", as_csv(trials))
    write(run.folder / "results.csv", as_csv(results))
    write(run.folder / REPORT, html(build_report(manifest, run)))
    write(run.folder / "studies.db", as_sqlite(run))
    return results, trials


def as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that begins like a formula, so such text gets a leading quote."""
    texts = table.select_dtypes(["string", "object"]).replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return table.assign(**{column: texts[column] for column in texts.columns}).to_csv(index=False)
