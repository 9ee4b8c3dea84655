"""The settings to try next. Each Optuna study is rebuilt from the records, so it has no state to lose."""

import math
import random
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from raytrain.runs.plan import Study
from raytrain.runs.records import Trial
from raytrain.runs.spaces import Dimension, Range, contains, discrete_values, setting_type

RANDOM_TRIALS = 5
SAMPLER_ATTEMPTS = 5  # to propose a point that no trial has had


def propose(study: Study, earlier: Collection[Trial], number: int) -> dict[str, Any]:
    """The searched settings of trial `number`, unlike any other's. The first is the model's defaults."""
    defaults = study.settings.model_dump(include=set(study.space))
    if number == 0:
        return defaults
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = zlib.crc32(f"{study.settings.seed} {study.label} {number}".encode())
    search = optuna.create_study(
        sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
    )
    search.add_trials(as_optuna(study, trial) for trial in earlier)
    distributions = {key: _distribution(key, dimension) for key, dimension in study.space.items()}
    tried, values = [defaults, *(trial.searched for trial in earlier)], discrete_values(study.space)
    for _ in range(SAMPLER_ATTEMPTS):
        point = search.ask(distributions).params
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


def as_optuna(study: Study, trial: Trial) -> FrozenTrial:
    # The defaults may lie outside a user's space, where Optuna cannot hold them.
    inside = {key: value for key, value in trial.searched.items() if contains(study.space[key], value)}
    # To the sampler a pruned trial with no value is the worst kind, while a failed one says nothing.
    states = {"running": TrialState.RUNNING, "diverged": TrialState.PRUNED, "failed": TrialState.FAIL}
    return optuna.create_trial(
        state=states.get(trial.status, TrialState.COMPLETE),
        value=trial.valid_mse,
        params=inside,
        distributions={key: _distribution(key, study.space[key]) for key in inside},
    )


def _distribution(key: str, dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):
        return CategoricalDistribution(dimension)
    if setting_type(key) is int:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
