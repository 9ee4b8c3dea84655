"""A run's records as Optuna studies, and those as a SQLite file."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import optuna
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.trial import FrozenTrial

from raytrain.runs.plan import Study
from raytrain.runs.proposals import as_optuna, optuna_study
from raytrain.runs.records import Run, Trial


def in_memory(run: Run) -> BaseStorage:
    return _filled(InMemoryStorage(), run)


def as_sqlite(run: Run) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        _filled(storage := RDBStorage("sqlite://", engine_kwargs={"creator": lambda: database}), run)
        content = database.serialize()
        storage.engine.dispose()
        return content


def _filled(storage: BaseStorage, run: Run) -> BaseStorage:
    for study in run.studies:
        search = optuna_study(study, optuna.samplers.RandomSampler(), storage)
        search.set_user_attr("data", study.source.kind)
        search.add_trials(_described(study, trial) for _, trial in sorted(run.trials[study.key].items()))
    return storage


def _described(study: Study, trial: Trial) -> FrozenTrial:
    frozen = as_optuna(study, trial)
    frozen.intermediate_values = {n: study.task.valid_score(epoch) for n, epoch in enumerate(trial.epochs, 1)}
    outside = {key: value for key, value in trial.searched.items() if key not in frozen.params}
    frozen.user_attrs = {"status": trial.status} | outside | ({"error": trial.error} if trial.error else {})
    # Records hold how long a trial took, but not when.
    frozen.datetime_start = (frozen.datetime_complete or datetime.now()) - timedelta(seconds=trial.seconds)
    return frozen
