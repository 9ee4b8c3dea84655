"""The RUN folder. One JSON record for each trial is the truth; tables and resumed searches come from them."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from raytrain.runs.plan import Study
from raytrain.storage import write
from raytrain.training.loop import Epoch

Status = Literal["running", "completed", "stopped", "diverged", "failed"]


class Trial(BaseModel):
    number: int
    searched: dict[str, Any]
    status: Status = "running"  # "stopped" is ASHA's doing; a trial that ran out of patience is "completed"
    epochs: list[Epoch] = Field(default_factory=list)
    seconds: float = 0
    error: str | None = None

    @property
    def valid_mse(self) -> float | None:
        """The best epoch's, for a trial that ended with a usable model."""
        return min(e.valid_mse for e in self.epochs) if self.status in ("completed", "stopped") else None


class Run:
    def __init__(self, folder: Path, studies: list[Study]) -> None:
        self.folder, self.studies = folder, studies
        self.trials = {study.key: self._read(study) for study in studies}

    def _read(self, study: Study) -> dict[int, Trial]:
        paths = sorted((self.folder / "trials" / study.key).glob("*.json"))
        return {trial.number: trial for trial in (Trial.model_validate_json(p.read_bytes()) for p in paths)}

    def finished(self, study: Study) -> list[Trial]:
        return [trial for _, trial in sorted(self.trials[study.key].items()) if trial.status != "running"]

    def best(self, study: Study) -> Trial | None:
        scored = [trial for trial in self.finished(study) if trial.valid_mse is not None]
        return min(scored, key=lambda trial: trial.valid_mse or 0, default=None)

    def weights_path(self, study: Study, trial: Trial) -> Path:
        return self.folder / "trials" / study.key / f"{trial.number:04}.safetensors"

    def model_folder(self, study: Study) -> Path:
        return self.folder / "models" / study.key

    def metrics(self, study: Study) -> dict[str, Any] | None:
        """Those of the study's saved model, unless it has none or a later trial has beaten it."""
        path, best = self.model_folder(study) / "metrics.json", self.best(study)
        metrics = json.loads(path.read_bytes()) if best and path.exists() else None
        return metrics if best and metrics and metrics["valid_mse"] == best.valid_mse else None

    def record(self, study: Study, trial: Trial) -> None:
        """Stores the trial's record. Of the finished trials, only the study's best keeps its weights."""
        rival = self.best(study)
        self.trials[study.key][trial.number] = trial
        write(self.weights_path(study, trial).with_suffix(".json"), trial.model_dump_json(indent=2))
        for loser in (trial, rival):
            if loser and loser.status != "running" and loser is not self.best(study):
                self.weights_path(study, loser).unlink(missing_ok=True)
