"""A run's records as Optuna studies, and those as a SQLite file."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import optuna
from optuna.distributions import distribution_to_json
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from raytrain.runs.plan import Study
from raytrain.runs.proposals import as_optuna
from raytrain.runs.records import Run, Trial


def in_memory(run: Run) -> InMemoryStorage:
    storage = InMemoryStorage()
    for study in run.studies:
        study_id = _create(storage, study)
        for trial in _trials(run, study):
            storage.create_new_trial(study_id, trial)
    return storage


def as_sqlite(run: Run) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        storage = RDBStorage("sqlite://", engine_kwargs={"creator": lambda: database})
        ids = [_create(storage, study) for study in run.studies]
        for study_id, study in zip(ids, run.studies, strict=True):
            for number, trial in enumerate(_trials(run, study)):
                _add(database, study_id, number, trial)
        database.commit()
        content = database.serialize()
        storage.engine.dispose()
        return content


def _create(storage: BaseStorage, study: Study) -> int:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study_id = storage.create_new_study([StudyDirection.MINIMIZE], study.key)
    storage.set_study_user_attr(study_id, "data", study.source.kind)
    storage.set_study_system_attr(study_id, "study:metric_names", ["valid_mse"])
    return study_id


def _trials(run: Run, study: Study) -> list[FrozenTrial]:
    return [_described(study, trial) for _, trial in sorted(run.trials[study.key].items())]


def _described(study: Study, trial: Trial) -> FrozenTrial:
    frozen = as_optuna(study, trial)
    frozen.intermediate_values = {n: epoch.valid_mse for n, epoch in enumerate(trial.epochs, 1)}
    outside = {key: value for key, value in trial.searched.items() if key not in frozen.params}
    frozen.user_attrs = {"status": trial.status} | outside | ({"error": trial.error} if trial.error else {})
    # Records hold how long a trial took, but not when.
    frozen.datetime_start = (frozen.datetime_complete or datetime.now()) - timedelta(seconds=trial.seconds)
    return frozen


def _add(database: sqlite3.Connection, study_id: int, number: int, trial: FrozenTrial) -> None:
    """Optuna's own `add_trial` makes several queries for every value, and a sweep has thousands."""

    def insert(table: str, **row: Any) -> int | None:
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return database.execute(statement, list(row.values())).lastrowid

    times = {"datetime_start": _utc(trial.datetime_start), "datetime_complete": _utc(trial.datetime_complete)}
    key = {"trial_id": insert("trials", study_id=study_id, number=number, state=trial.state.name, **times)}
    if trial.value is not None:
        insert("trial_values", **key, objective=0, value=trial.value, value_type="FINITE")
    for name, kind in trial.distributions.items():
        value, described = kind.to_internal_repr(trial.params[name]), distribution_to_json(kind)
        insert("trial_params", **key, param_name=name, param_value=value, distribution_json=described)
    for step, value in trial.intermediate_values.items():
        point = {"step": step, "intermediate_value": value, "intermediate_value_type": "FINITE"}
        insert("trial_intermediate_values", **key, **point)
    for name, value in trial.user_attrs.items():
        insert("trial_user_attributes", **key, key=name, value_json=json.dumps(value))


def _utc(time: datetime | None) -> str | None:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}" if time else None
