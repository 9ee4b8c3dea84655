"""`raytrain.sweep`."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from raytrain.cluster import startup
from raytrain.cluster.capacity import Capacity, capacity
from raytrain.cluster.search import search
from raytrain.cluster.visibility import check_shared
from raytrain.data.corpus import Corpus
from raytrain.data.prepare import prepare, prepare_all
from raytrain.interrupts import sigterm_as_interrupt
from raytrain.messages import InputError, counted, say
from raytrain.reporting.outputs import write_outputs
from raytrain.runs.config import Asha, Config, sweep_config
from raytrain.runs.manifest import MANIFEST, Manifest, load_run, start_run
from raytrain.runs.plan import Study, plan
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial
from raytrain.runs.spaces import Range, Space, distinct_trials
from raytrain.runs.winners import refit_of, repeats_of, save_winners
from raytrain.settings import Reading
from raytrain.storage import Place, check_replaceable, default_folder, digest, locked, output_place, write
from raytrain.training.scoring import Trained


@dataclass(frozen=True)
class Sweep:
    folder: Place
    results: pd.DataFrame  # as results.csv; a study with no result has its cause under `error`
    trials: pd.DataFrame  # as trials.csv


def sweep(
    data: str | Path | Sequence[str | Path] = (),
    models: str | Sequence[str] = (),
    *,
    config: str | Path | None = None,
    trials: int | None = None,
    repeats: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    refit: bool = False,
    skip_bad_rows: bool = False,
    columns: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Sweep:
    """Tunes each model on each data set. Any other keyword fixes a setting, as `--set` does."""
    flags: dict[str, Any] = {"trials": trials, "repeats": repeats, "workers": workers, "out": out}
    flags |= {"refit": refit, "columns": columns, "encoding": encoding, "skip_bad_rows": skip_bad_rows}
    return run_sweep(sweep_config(config, settings, data=data, models=models, **flags), overwrite)


def run_sweep(config: Config, overwrite: bool) -> Sweep:
    studies = plan(config)
    folder = output_place(config.out) if config.out else _default_folder(config, studies)
    check_replaceable(folder, MANIFEST)
    with sigterm_as_interrupt(), startup.joined(), ExitStack() as stack:
        room = capacity(config.workers, config.trials_per_gpu, config.at_once)
        _announce(studies, room, folder)
        check_shared(folder)
        corpora, broken = _prepare(config, studies)
        stack.enter_context(locked(folder))
        manifest = start_run(folder, Manifest.of(config, studies, corpora, broken), overwrite)

        def complete(run: Run, corpora: dict[str, Corpus], asha: Asha | None) -> None:
            run.tidy()
            run.reopen()
            _solve_directly(run, corpora)
            if TrialQueue(run).remaining():
                stack.enter_context(startup.running(dashboard=room.workers > 1))
                search(run, corpora, room, asha, config.checkpoint_seconds)

        run = Run(folder, [study for study in studies if study.key in corpora])
        complete(run, corpora, config.asha)
        whole = cache(lambda source, settings: prepare(source, settings, config.reading, whole=True))
        wholes = {s.key: whole(s.source, s.settings.corpus) for s in run.studies if manifest.refit}
        further = [
            (again, corpora[s.key]) for s in run.studies for again in repeats_of(run, s, manifest.repeats)
        ]
        further += [(again, wholes[s.key]) for s in run.studies if wholes for again in refit_of(run, s)]
        complete(Run(folder, [again for again, _ in further]), {again.key: c for again, c in further}, None)
        save_winners(run, corpora, manifest.repeats, wholes)
        return Sweep(folder, *write_outputs(*load_run(folder)))


def _default_folder(config: Config, studies: list[Study]) -> Place:
    names = list(dict.fromkeys(study.source.name for study in studies))
    label = names[0] if len(names) == 1 else f"{len(names)}-data-sets"
    identity = [study.model_dump(mode="json", exclude={"trials"}) for study in studies]
    rest = config.model_dump(mode="json", include={*Reading.model_fields, "asha"})
    return default_folder(f"{label}-{digest([identity, rest])[:8]}")


def _announce(studies: list[Study], room: Capacity, folder: Place) -> None:
    say("Data sets: " + ", ".join(dict.fromkeys(study.source.name for study in studies)))
    for label, study in {study.label: study for study in studies}.items():
        searched = f" over {', '.join(study.space)}" if study.space else ""
        if study.space and study.trials == distinct_trials(study.space, study.settings):
            searched += ", which is all that its space has"
        say(f"  {label}: {counted(study.trials, 'trial')}{searched}")
    trials = counted(sum(study.trials for study in studies), "trial")
    each = counted(room.workers, "GPU worker" if room.gpus else "CPU worker")
    say(f"{trials}, up to {room.trials} at once, with {each} each.")
    say(f"Results go to {folder}")


def _prepare(config: Config, studies: list[Study]) -> tuple[dict[str, Corpus], dict[str, str]]:
    """Each study's corpus, or else why it has none. One broken data set does not stop the others."""
    requests = list(dict.fromkeys((study.source, study.settings.corpus) for study in studies))
    outcomes = dict(zip(requests, prepare_all(requests, config.reading), strict=True))
    faults = {source: fault for (source, _), fault in outcomes.items() if isinstance(fault, InputError)}
    if len(faults) == len({study.source for study in studies}):
        raise next(iter(faults.values()))
    for source, fault in faults.items():
        say(f"Going on without {source.name}: {fault}")
    corpora = {}
    for study in studies:
        corpus = outcomes[study.source, study.settings.corpus]
        if study.source not in faults and isinstance(corpus, Corpus):
            study.job(_largest(study.space)).check(corpus, config.workers)
            corpora[study.key] = corpus
    return corpora, {study.key: str(faults[study.source]) for study in studies if study.source in faults}


def _largest(space: Space) -> dict[str, Any]:
    sizes = {key: space[key] for key in ("batch_size", "max_reviews") if key in space}
    return {key: size.high if isinstance(size, Range) else max(size) for key, size in sizes.items()}


def _solve_directly(run: Run, corpora: dict[str, Corpus]) -> None:
    for study in run.studies:
        if study.solved and not run.finished(study):
            started = time.perf_counter()
            trained = Trained.on_cpu(study.job({}), corpora[study.key])
            trial = Trial(number=0, searched={}, status="completed", epochs=trained.epochs)
            trial.seconds = time.perf_counter() - started
            write(run.weights_path(study, trial), trained.weights)
            run.record(study, trial)
