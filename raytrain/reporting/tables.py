"""results.csv and trials.csv."""

from typing import Any

import pandas as pd

from raytrain.inference.saved import SavedModel
from raytrain.models import BASELINE
from raytrain.runs.plan import Study
from raytrain.runs.records import Run

RESULT_COLUMNS = (
    "dataset", "model", "variant", "valid_mse", "test_mse", "test_mae", "trials",
    "vs_bias", "vs_bias_low", "vs_bias_high", "best_trial", "best_epoch", "seconds", "generated", "error",
)  # fmt: skip


def _names(study: Study) -> dict[str, Any]:
    return {"dataset": study.source.name, "model": study.model, "variant": study.variant}


def trials_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame(
        _names(study)
        | {"status": trial.status, "valid_mse": trial.valid_mse, "epochs": len(trial.epochs)}
        | {"seconds": round(trial.seconds, 2), "trial": trial.number}
        | study.job(trial.searched).settings_used()
        | {"error": trial.error}
        for study in run.studies
        for trial in run.finished(study)
    ).convert_dtypes()


def single_result(model: SavedModel) -> pd.DataFrame:
    """One trained model, below the baseline."""
    names = {"dataset": model.dataset, "variant": "", "trials": 1}
    rows = {BASELINE: model.metrics["bias"], model.name: model.metrics}
    return pd.DataFrame([names | {"model": name} | row for name, row in rows.items()], columns=RESULT_COLUMNS)


def results_table(run: Run, metrics: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row for each study, from the metrics of its best model."""
    rows = []
    for study in run.studies:
        trials, best = run.finished(study), run.best(study)
        row = _names(study) | {"trials": len(trials), "generated": study.source.kind == "generated"}
        row["seconds"] = round(sum(trial.seconds for trial in trials), 2)
        if best is None:
            rows.append(row | {"error": trials[-1].error})
            continue
        rows.append(row | metrics[study.key] | {"best_trial": best.number} | best.searched)
    searched = dict.fromkeys(key for study in run.studies for key in study.space)
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, *searched]).convert_dtypes()
