"""One Tuner for the whole sweep, with each trial routed to its own study's sampler and ASHA."""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from ray import tune
from ray.tune.schedulers import ASHAScheduler, FIFOScheduler
from ray.tune.search import Searcher

from raytrain.cluster.capacity import Capacity
from raytrain.cluster.sharding import Shared
from raytrain.cluster.trial import TrialActor, resources
from raytrain.data.corpus import Corpus
from raytrain.messages import say
from raytrain.reporting.board import Board
from raytrain.runs.config import Asha
from raytrain.runs.plan import Study
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial
from raytrain.training.checkpoints import EPOCHS

RETRIES = 5  # for each trial, after a lost process or node
_TUNE_SWITCHES = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the new reporter prints to standard output even when told to be silent
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the records are always current, so there is nothing to save first
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a diverged trial reports no metric
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "3600",
}


class _Unsaved:
    """Tune pickles its parts in order to restore them. Here a search resumes from the run's records."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, path: str) -> None:
        pass


class StudySearcher(_Unsaved, Searcher):
    def __init__(self, queue: TrialQueue, corpora: dict[str, Corpus]) -> None:
        super().__init__(metric="best_valid_mse", mode="min")
        self.queue, self.corpora = queue, corpora

    def suggest(self, trial_id: str) -> dict[str, Any]:
        study, trial = self.queue.take()
        return {
            "study": study.key,
            "number": trial.number,
            "model": study.model,
            "settings": study.job(trial.searched).settings.model_dump(),
            "corpus": self.corpora[study.key].facts.fingerprint,
            "weights": str(self.queue.run.weights_path(study, trial)),
            "checkpoint": str(self.queue.run.checkpoint_path(study, trial)),
        }

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        pass  # the next proposal reads the outcome from the trial's record


class StudyScheduler(_Unsaved, FIFOScheduler):
    """An ASHA for each study, which knows the trials of earlier invocations too."""

    def __init__(self, run: Run, asha: Asha) -> None:
        super().__init__()
        self.schedulers = {}
        for study in run.studies:
            most = max(study.settings.epochs, asha.grace_epochs)
            self.schedulers[study.key] = ASHAScheduler(
                "epoch", "best_valid_mse", "min", most, asha.grace_epochs, asha.reduction
            )
            for trial in run.finished(study):
                self._replay(study, trial)

    def _replay(self, study: Study, trial: Trial) -> None:
        past = SimpleNamespace(trial_id=f"recorded {trial.number}", config={"study": study.key})
        self.on_trial_add(None, past)
        for epoch in range(1, len(trial.epochs) + 1):
            best = min(e.valid_mse for e in trial.epochs[:epoch])
            self.on_trial_result(None, past, {"epoch": epoch, "best_valid_mse": best})

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self.schedulers[trial.config["study"]].on_trial_add(tune_controller, trial)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        return self.schedulers[trial.config["study"]].on_trial_result(tune_controller, trial, result)

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: dict) -> None:
        # Tune does not ask about a trial's last epoch, which may be a rung that later trials must beat.
        self.schedulers[trial.config["study"]].on_trial_complete(tune_controller, trial, result)


class Recorder(_Unsaved, tune.Callback):
    def __init__(self, run: Run, on_change: Callable[[Study, Trial], None]) -> None:
        self.run, self.on_change = run, on_change
        self.studies = {study.key: study for study in run.studies}

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        status = "stopped" if result["done"] and result["status"] == "running" else result["status"]
        changes = {"status": status, "error": result.get("error")}
        changes["seconds"] = self._record(trial).seconds + result["time_this_iter_s"]
        if "epochs" in result:
            changes["epochs"] = EPOCHS.validate_json(result["epochs"])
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
    return str(trial.get_error() or "its process died").strip().splitlines()[-1][:300]


def _trial_name(trial: Any) -> str:
    return f"{trial.config['study']}/{trial.config['number']}".replace("/", "-")


def search(
    run: Run, corpora: dict[str, Corpus], capacity: Capacity, asha: Asha | None, checkpoint_seconds: float
) -> None:
    """Runs every trial that the run still lacks. `corpora` has each study's corpus."""
    queue = TrialQueue(run)
    actor = tune.with_parameters(
        TrialActor, shared=Shared.of(corpora.values(), capacity.workers), capacity=capacity
    )
    with Board(run) as board, patch.dict(os.environ, _TUNE_SWITCHES):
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
                storage_path=str(run.folder),
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                callbacks=[Recorder(run, board.update)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
