"""One Tuner for the whole sweep, with each trial routed to its own study's sampler and ASHA."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray import tune
from ray.tune.logger import TBXLoggerCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.sharding import SharedInputs
from raytrain.cluster.trial import TrialActor, resources
from raytrain.data.corpus import Corpus
from raytrain.messages import InputError, NoResultError, say
from raytrain.reporting.progress import ProgressBoard
from raytrain.runs.config import Asha
from raytrain.runs.plan import Study
from raytrain.runs.pruning import should_stop
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial
from raytrain.storage import Location, temporary_folder, write
from raytrain.training.checkpoints import EPOCHS

RETRIES = 5  # for each trial, after a lost process or node
_TUNE_SWITCHES = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the new reporter prints to standard output even when told to be silent
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the records are always current, so there is nothing to save first
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a diverged trial reports no metric
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # each snapshot copies every log, and none is ever restored
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1000000000",  # `waiting` says it, with the cause
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S_AUTOSCALER": "1000000000",
}


class _Unsaved:
    """Tune pickles its parts in order to restore them. Here a search resumes from the run's records."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, path: str) -> None:
        pass


class StudySearcher(_Unsaved, Searcher):
    def __init__(self, queue: TrialQueue, corpora: dict[str, Corpus]) -> None:
        super().__init__(metric="epoch", mode="max")  # Tune wants one; each study asks its own task
        self.queue, self.corpora = queue, corpora

    def suggest(self, trial_id: str) -> dict[str, Any]:
        study, trial = self.queue.take()
        return {
            "study": study.key,
            "number": trial.number,
            "model": study.model,
            "settings": study.spec(trial.searched).settings.model_dump(),
            "corpus": self.corpora[study.key].metadata.fingerprint,
            "weights": str(self.queue.run.weights_path(study, trial)),
            "checkpoint": str(self.queue.run.checkpoint_path(study, trial)),
        }

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        pass  # the next proposal reads the outcome from the trial's record


class StudyScheduler(_Unsaved, FIFOScheduler):
    """Judges each trial against the others of its own study."""

    def __init__(self, run: Run, asha: Asha) -> None:
        super().__init__()
        self.run, self.asha = run, asha
        self.tasks = {study.key: study.task for study in run.studies}

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        key, epochs = trial.config["study"], EPOCHS.validate_json(result["epochs"])
        trials = self.run.trials[key]
        stop = should_stop(
            self.tasks[key], self.asha, trials[trial.config["number"]], epochs, trials.values()
        )
        return self.STOP if stop else self.CONTINUE


class TensorBoardLogs(_Unsaved, TBXLoggerCallback):
    """Tune writes to a local folder. Each trial's events go to the run once, when the trial ends."""

    def __init__(self, folder: Location) -> None:
        super().__init__()
        self.folder = folder

    def log_trial_end(self, trial: Any, failed: bool = False) -> None:
        super().log_trial_end(trial, failed)
        for file in Path(trial.local_path).glob("events.*"):
            with suppress(InputError):  # Tune would fail the trial; the next record reports the fault
                write(self.folder / _trial_name(trial) / file.name, file.read_bytes())


class Recorder(_Unsaved, tune.Callback):
    def __init__(self, run: Run, on_change: Callable[[Study, Trial], None]) -> None:
        self.run, self.on_change = run, on_change
        self.studies = {study.key: study for study in run.studies}

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        record = self._record(trial)
        status = "stopped" if result["done"] and result["status"] == "running" else result["status"]
        changes = {
            "status": status,
            "error": result.get("error"),
            "seconds": record.seconds + result["seconds"],
        }
        # While a trial repeats the epochs since its checkpoint, its record keeps them for ASHA.
        if "epochs" in result and (result["done"] or result["epoch"] >= len(record.epochs)):
            changes["epochs"] = EPOCHS.validate_json(result["epochs"])
        if result.get("ends_sweep"):  # such a worker would fail every trial that it is given
            raise NoResultError(result["error"])
        self._change(trial, changes)

    def on_trial_recover(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        name = f"{trial.config['study']} trial {trial.config['number']}"
        say(f"{name} was interrupted ({_cause(trial)}), and goes on from its last checkpoint.")

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self._change(trial, {"status": "failed", "error": _cause(trial)})

    def _record(self, trial: Any) -> Trial:
        return self.run.trials[trial.config["study"]][trial.config["number"]]

    def _change(self, trial: Any, changes: dict[str, Any]) -> None:
        study, record = self.studies[trial.config["study"]], self._record(trial).model_copy(update=changes)
        self.run.record(study, record)
        self.on_change(study, record)


def _cause(trial: Any) -> str:
    log = Path(trial.error_file).read_text() if trial.error_file else "its process died"
    return log.strip().splitlines()[-1][:300]


def _trial_name(trial: Any) -> str:
    return f"{trial.config['study']}/{trial.config['number']}".replace("/", "-")


@contextmanager
def _unwrapped() -> Iterator[None]:
    """Tune wraps an error of one of our callbacks, such as a full disk's, in a traceback of its own."""
    try:
        yield
    except tune.TuneError as error:
        raise error.__context__ or error from None


def search(
    run: Run, corpora: dict[str, Corpus], capacity: Capacity, asha: Asha | None, checkpoint_seconds: float
) -> None:
    """Runs every trial that the run still lacks. `corpora` has each study's corpus."""
    queue = TrialQueue(run)
    shared = SharedInputs.of([(study.spec(), corpora[study.key]) for study in run.studies], capacity.workers)
    actor = tune.with_parameters(TrialActor, shared=shared, capacity=capacity)
    with (
        temporary_folder() as scratch,
        ProgressBoard(run) as board,
        patch.dict(os.environ, _TUNE_SWITCHES),
        _unwrapped(),
    ):
        tune.Tuner(
            tune.with_resources(actor, resources(capacity)),
            param_space={"checkpoint_seconds": checkpoint_seconds},
            tune_config=tune.TuneConfig(
                search_alg=StudySearcher(queue, corpora),
                scheduler=StudyScheduler(run, asha) if asha else None,
                num_samples=queue.remaining(),
                # Without a limit, one trial at a time is pending and an autoscaler never sees the demand.
                max_concurrent_trials=capacity.trials,
                reuse_actors=True,
                trial_name_creator=_trial_name,
                trial_dirname_creator=_trial_name,
            ),
            run_config=tune.RunConfig(
                name="tune",
                storage_path=str(scratch),
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                callbacks=[Recorder(run, board.update), TensorBoardLogs(run.folder / "tune")],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
