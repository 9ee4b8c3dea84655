"""`raytrain.sweep`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from raytrain.cluster import startup
from raytrain.cluster.capacity import Capacity, capacity
from raytrain.cluster.search import search
from raytrain.data.corpus import Corpus
from raytrain.data.prepare import prepare_all
from raytrain.inference import saved
from raytrain.messages import say
from raytrain.reporting.tables import results_table, trials_table
from raytrain.runs import records
from raytrain.runs.config import Config, sweep_config
from raytrain.runs.plan import Study, plan
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial, open_run
from raytrain.storage import check_replaceable, default_folder, lasting, write
from raytrain.training.scoring import Trained


@dataclass(frozen=True)
class Sweep:
    folder: Path
    results: pd.DataFrame  # as results.csv; a study with no result has its cause under `error`
    trials: pd.DataFrame  # as trials.csv


def sweep(
    data: str | Path | Sequence[str | Path] = (),
    models: str | Sequence[str] = (),
    *,
    config: str | Path | None = None,
    trials: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    columns: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Sweep:
    """Tunes each model on each data set. Any other keyword fixes a setting, as `--set` does."""
    flags = {"trials": trials, "workers": workers, "out": out, "columns": columns, "encoding": encoding}
    return run_sweep(sweep_config(config, settings, data=data, models=models, **flags), overwrite)


def run_sweep(config: Config, overwrite: bool) -> Sweep:
    studies = plan(config)
    names = list(dict.fromkeys(study.source.name for study in studies))
    label = names[0] if len(names) == 1 else f"{len(names)}-data-sets"
    addresses = [study.source.address for study in studies]
    folder = (
        lasting(config.out) if config.out else default_folder(label, [addresses, _identity(config, studies)])
    )
    check_replaceable(folder, records.MANIFEST)
    with startup.joined():
        room = capacity(config.workers, config.trials_per_gpu)
        _announce(studies, room, folder)
        corpora = _prepare(config, studies)
        fingerprints = {study.source.name: corpora[study.key].facts.fingerprint for study in studies}
        identity = _identity(config, studies) | {"data of": fingerprints}
        with open_run(folder, studies, identity, overwrite) as run:
            _solve_directly(run, corpora)
            if TrialQueue(run).remaining():
                with startup.running(dashboard=room.workers > 1):
                    search(run, corpora, room, config.asha)
            return _conclude(run, corpora)


def _identity(config: Config, studies: list[Study]) -> dict[str, Any]:
    """All that a resumed run must have kept. Resources and the number of trials may change."""
    spaces = config.model_dump(mode="json", include={"search", "model_search", "asha"})
    return (
        {"study": {study.key: study.settings.model_dump() for study in studies}}
        | spaces
        | config.reading.model_dump()
    )


def _announce(studies: list[Study], room: Capacity, folder: Path) -> None:
    say("Data sets: " + ", ".join(dict.fromkeys(study.source.name for study in studies)))
    for label, study in {study.label: study for study in studies}.items():
        work = f"{study.trials} trials over {', '.join(study.space)}" if study.space else "fitted once"
        say(f"  {label}: {work}")
    each = f"{room.workers} {'GPU' if room.gpus else 'CPU'} worker{'s' * (room.workers > 1)}"
    say(f"{sum(study.trials for study in studies)} trials, up to {room.trials} at once, with {each} each.")
    say(f"Results go to {folder}")


def _prepare(config: Config, studies: list[Study]) -> dict[str, Corpus]:
    requests = list(dict.fromkeys((study.source, study.settings.corpus) for study in studies))
    prepared = dict(zip(requests, prepare_all(requests, config.reading), strict=True))
    corpora = {study.key: prepared[study.source, study.settings.corpus] for study in studies}
    for study in studies:
        study.job({}).check(corpora[study.key], config.workers)
    return corpora


def _solve_directly(run: Run, corpora: dict[str, Corpus]) -> None:
    for study in run.studies:
        if study.solved and not run.finished(study):
            started = time.perf_counter()
            trained = Trained.on_cpu(study.job({}), corpora[study.key])
            trial = Trial(number=0, searched={}, status="completed", epochs=trained.epochs)
            trial.seconds = time.perf_counter() - started
            write(run.weights_path(study, trial), trained.weights)
            run.record(study, trial)


def _conclude(run: Run, corpora: dict[str, Corpus]) -> Sweep:
    metrics = {}
    baselines: dict[str, Trained] = {}
    for study in run.studies:
        if best := run.best(study):
            weights = run.weights_path(study, best).read_bytes()
            trained = Trained(study.job(best.searched), corpora[study.key], best.epochs, weights)
            # The plan puts the baseline first.
            metrics[study.key] = trained.metrics(baselines.setdefault(study.source.name, trained))
            saved.save(run.model_folder(study), study.source.name, trained, metrics[study.key])
    results, trials = results_table(run, metrics), trials_table(run)
    write(run.folder / "trials.csv", trials.to_csv(index=False))
    write(run.folder / "results.csv", results.to_csv(index=False))
    return Sweep(run.folder, results, trials)
