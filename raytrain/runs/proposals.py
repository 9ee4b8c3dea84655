"""The settings to try next. Each Optuna study is rebuilt from the records, so it has no state to lose."""

import zlib
from collections.abc import Iterable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from raytrain.runs.config import Dimension, Range
from raytrain.runs.plan import Study
from raytrain.runs.records import Trial
from raytrain.settings import Settings

RANDOM_TRIALS = 5


def propose(study: Study, earlier: Iterable[Trial], number: int) -> dict[str, Any]:
    """The searched settings of trial `number`. The first trial is the model's defaults."""
    if number == 0:
        return study.settings.model_dump(include=set(study.space))
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = zlib.crc32(f"{study.settings.seed} {study.label} {number}".encode())
    search = optuna.create_study(
        sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
    )
    search.add_trials(as_optuna(study, trial) for trial in earlier)
    return search.ask({key: _distribution(key, dimension) for key, dimension in study.space.items()}).params


def as_optuna(study: Study, trial: Trial) -> FrozenTrial:
    # The defaults may lie outside a user's space, where Optuna cannot hold them.
    inside = {key: value for key, value in trial.searched.items() if _holds(study.space[key], value)}
    # To the sampler a pruned trial with no value is the worst kind, while a failed one says nothing.
    states = {"running": TrialState.RUNNING, "diverged": TrialState.PRUNED, "failed": TrialState.FAIL}
    return optuna.create_trial(
        state=states.get(trial.status, TrialState.COMPLETE),
        value=trial.valid_mse,
        params=inside,
        distributions={key: _distribution(key, study.space[key]) for key in inside},
    )


def _holds(dimension: Dimension, value: Any) -> bool:
    return dimension.low <= value <= dimension.high if isinstance(dimension, Range) else value in dimension


def _distribution(key: str, dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):
        return CategoricalDistribution(dimension)
    if Settings.model_fields[key].annotation is int:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
