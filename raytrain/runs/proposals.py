"""The settings to try next. Each Optuna study is rebuilt from the records, so it has no state to lose."""

import json
import math
import random
import warnings
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from raytrain.runs.plan import Study
from raytrain.runs.records import Trial
from raytrain.runs.spaces import contains, discrete_values
from raytrain.settings import Dimension, Range

RANDOM_TRIALS = 5
SAMPLER_ATTEMPTS = 5  # to propose a point that no trial has had


def propose(study: Study, earlier: Collection[Trial], number: int) -> dict[str, Any]:
    """The searched settings of trial `number`, unlike any other's. The first is the model's defaults."""
    defaults = {key: study.settings[key] for key in study.space}
    if number == 0:
        return defaults
    seed = zlib.crc32(f"{study.settings.get('seed', 0)} {study.label} {number}".encode())
    search = optuna_study(study, optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed))
    search.add_trials(as_optuna(study, trial) for trial in earlier)
    distributions = {key: _distribution(study, key) for key in study.space}
    tried, values = (
        [defaults, *(trial.searched for trial in earlier)],
        discrete_values(study.space, study.settings),
    )
    for _ in range(SAMPLER_ATTEMPTS):
        point = {
            key: _chosen(study.space[key], value) for key, value in search.ask(distributions).params.items()
        }
        if point not in tried:
            return point
    return _untried(values, tried, seed) if values else point


def _untried(values: dict[str, Sequence[Any]], tried: list[dict[str, Any]], seed: int) -> dict[str, Any]:
    """The first new point of the grid, counting on from a random one."""
    size = math.prod(map(len, values.values()))
    start = random.Random(seed).randrange(size)
    for index in range(start, start + size):
        point = {}
        for key, choices in values.items():
            index, position = divmod(index, len(choices))
            point[key] = choices[position]
        if point not in tried:
            break
    return point


def optuna_study(study: Study, sampler: BaseSampler, storage: BaseStorage | None = None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    direction = StudyDirection.MAXIMIZE if study.task.higher_is_better else StudyDirection.MINIMIZE
    search = optuna.create_study(storage=storage, sampler=sampler, study_name=study.key, direction=direction)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        search.set_metric_names([study.task.valid_key])
    return search


def as_optuna(study: Study, trial: Trial) -> FrozenTrial:
    # The defaults may lie outside a user's space, where Optuna cannot hold them.
    inside = {key: value for key, value in trial.searched.items() if contains(study.space[key], value)}
    # To the sampler a pruned trial with no value is the worst kind, while a failed one says nothing.
    states = {"running": TrialState.RUNNING, "diverged": TrialState.PRUNED, "failed": TrialState.FAIL}
    return optuna.create_trial(
        state=states.get(trial.status, TrialState.COMPLETE),
        value=trial.score(study.task),
        params={key: _scalar(value) for key, value in inside.items()},
        distributions={key: _distribution(study, key) for key in inside},
    )


def _distribution(study: Study, key: str) -> BaseDistribution:
    dimension = study.space[key]
    if not isinstance(dimension, Range):
        return CategoricalDistribution([_scalar(choice) for choice in dimension])
    if isinstance(study.settings[key], int):
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _scalar(choice: Any) -> Any:
    """Optuna's choices must be numbers or text."""
    return json.dumps(choice) if isinstance(choice, list | dict) else choice


def _chosen(dimension: Dimension, value: Any) -> Any:
    return value if isinstance(dimension, Range) else next(c for c in dimension if _scalar(c) == value)
