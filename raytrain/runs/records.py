"""The RUN folder. One JSON record for each trial is the truth; tables and resumed searches come from them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from raytrain.messages import InputError
from raytrain.runs.plan import Study
from raytrain.storage import read_manifest, write, write_manifest
from raytrain.training.loop import Epoch

MANIFEST = "run.json"
# All that --overwrite removes: whatever else the user keeps in the folder is theirs.
_CONTENTS = ("trials", "models", "tune", "results.csv", "trials.csv", MANIFEST)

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

    def record(self, study: Study, trial: Trial) -> None:
        """Stores the trial's record. Of the finished trials, only the study's best keeps its weights."""
        rival = self.best(study)
        self.trials[study.key][trial.number] = trial
        write(self.weights_path(study, trial).with_suffix(".json"), trial.model_dump_json(indent=2))
        for loser in (trial, rival):
            if loser and loser.status != "running" and loser is not self.best(study):
                self.weights_path(study, loser).unlink(missing_ok=True)


@contextmanager
def open_run(folder: Path, studies: list[Study], identity: dict[str, Any], overwrite: bool) -> Iterator[Run]:
    """Starts a run, or resumes the one in `folder` if it has the same identity, and holds it meanwhile."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or give another --out."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}. Give another --out.") from None
    with lock:
        if overwrite:
            for path in (folder / name for name in _CONTENTS):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if not (folder / MANIFEST).exists():
            write_manifest(folder / MANIFEST, {"identity": identity})
        elif change := _difference(read_manifest(folder / MANIFEST)["identity"], identity):
            raise InputError(f"{folder} holds another sweep: {change}. Give another --out, or --overwrite.")
        yield Run(folder, studies)


def _difference(old: Any, new: Any, place: str = "") -> str | None:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else f"{place} was {old}, and is now {new}"
    for key in old | new:
        name = f"{place} {key}".strip()
        if key not in old or key not in new:
            return f"it has {'no ' if key in new else ''}{name}"
        if change := _difference(old[key], new[key], name):
            return change
    return None
