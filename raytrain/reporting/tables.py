"""results.csv and trials.csv."""

from typing import Any

import pandas as pd

from raytrain.inference.saved import SavedModel
from raytrain.models import BASELINE
from raytrain.runs.manifest import Manifest
from raytrain.runs.plan import Study
from raytrain.runs.records import Run, Trial

RESULT_COLUMNS = (
    "dataset", "model", "variant", "valid_mse", "test_mse", "test_mae", "trials",
    "vs_bias", "vs_bias_low", "vs_bias_high", "repeats", "repeat_mse", "repeat_mse_std", "repeat_mae",
    "repeat_mae_std", "test_mae_median", "best_trial", "best_epoch", "seconds", "generated", "error",
    "refit",
)  # fmt: skip
REFIT_NOTE = "The saved models were refitted on all rows. The figures are from before that."


def _names(study: Study) -> dict[str, Any]:
    return {"dataset": study.source.name, "model": study.model, "variant": study.variant}


def trials_table(run: Run) -> pd.DataFrame:
    rows = (_trial_row(study, trial) for study in run.studies for trial in run.finished(study))
    return pd.DataFrame(rows).convert_dtypes()


def _trial_row(study: Study, trial: Trial) -> dict[str, Any]:
    outcome: dict[str, Any] = {"status": trial.status, "valid_mse": trial.valid_mse}
    outcome |= {"epochs": len(trial.epochs), "seconds": round(trial.seconds, 2)}
    outcome |= {"trial": trial.number, "error": trial.error}
    used = study.job(trial.searched).settings_used()
    return _names(study) | outcome | {"max_epochs" if key == "epochs" else key: used[key] for key in used}


def single_result(model: SavedModel) -> pd.DataFrame:
    """One trained model, below the baseline."""
    names = {"dataset": model.dataset, "variant": "", "trials": 1}
    rows = {BASELINE: model.metrics["bias"], model.name: model.metrics}
    return pd.DataFrame([names | {"model": name} | row for name, row in rows.items()], columns=RESULT_COLUMNS)


def results_table(manifest: Manifest, run: Run) -> pd.DataFrame:
    """A row for each study, in the order of `run.studies`, from the metrics of its best model."""
    rows = []
    for study in run.studies:
        trials, best, metrics = run.finished(study), run.best(study), run.metrics(study)
        row = _names(study) | {"trials": len(trials), "generated": study.source.kind == "generated"}
        row["seconds"] = round(sum(trial.seconds for trial in trials), 2)
        if best and metrics:
            row |= metrics | _repeats(metrics) | {"best_trial": best.number} | best.searched
        else:
            failure = trials[-1].error if len(trials) >= study.trials and not best else None
            row["error"] = manifest.broken.get(study.key) or failure or "the sweep has not finished"
        rows.append(row | {"refit": "refit" in (metrics or {})})
    searched = dict.fromkeys(key for study in run.studies for key in study.space)
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, *searched]).convert_dtypes()


def _repeats(metrics: dict[str, Any]) -> dict[str, Any]:
    """The mean and standard deviation of the test errors, over the seeds that gave a model."""
    seeds = pd.DataFrame(metrics.get("repeats", []), columns=["test_mse", "test_mae"]).dropna()
    summary: dict[str, Any] = {"repeats": len(seeds) if "repeats" in metrics else None}
    for error in ("mse", "mae"):
        summary |= {
            f"repeat_{error}": seeds[f"test_{error}"].mean(),
            f"repeat_{error}_std": seeds[f"test_{error}"].std(),
        }
    return summary
