"""`raytrain.sweep`."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from raytrain.cluster import startup
from raytrain.cluster.capacity import Capacity, capacity
from raytrain.cluster.search import search
from raytrain.cluster.shared_storage import check_shared
from raytrain.data.corpus import Corpus
from raytrain.interrupts import sigterm_as_interrupt
from raytrain.models.base import Model
from raytrain.reporting.outputs import write_outputs
from raytrain.reporting.progress import announce
from raytrain.reporting.results import RunResults
from raytrain.reporting.tables.frames import results_table, trials_table
from raytrain.runs.config import Asha, Config, sweep_config
from raytrain.runs.corpora import add_features, prepare_studies
from raytrain.runs.folder_names import sweep_folder_name
from raytrain.runs.manifest import MANIFEST, Manifest
from raytrain.runs.plan import Study, plan
from raytrain.runs.queue import TrialQueue
from raytrain.runs.records import Run, Trial
from raytrain.runs.resume import resumed_plan
from raytrain.runs.start import start_run
from raytrain.runs.winners import RunWinners
from raytrain.storage import Location, check_replaceable, default_folder, locked, output_location, write
from raytrain.tasks import RANKING, RATING
from raytrain.training.evaluation import TrainedModel
from raytrain.training.loop import failure


@dataclass(frozen=True, repr=False)
class Sweep:
    folder: Location
    run: RunResults

    @cached_property
    def results(self) -> pd.DataFrame:
        """As results.csv. A study with no result has its cause under `error`."""
        return results_table(self.run, RATING)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """As ranking.csv."""
        return results_table(self.run, RANKING)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """As trials.csv."""
        return trials_table(self.run)

    def __repr__(self) -> str:
        return f"Sweep(folder={self.folder}, results=\n{self.results})"


def sweep(
    data: str | Path | Sequence[str | Path] = (),
    models: str | type[Model] | Sequence[str | type[Model]] = (),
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
    scale: str | tuple[float, float] | None = None,
    anonymous: str | Sequence[str] | None = None,
    **settings: Any,
) -> Sweep:
    """Tunes each model on each data set. Any other keyword fixes a setting, as `--set` does."""
    flags: dict[str, Any] = {"trials": trials, "repeats": repeats, "workers": workers, "out": out}
    flags |= {"refit": refit, "columns": columns, "encoding": encoding, "skip_bad_rows": skip_bad_rows}
    flags |= {"scale": scale, "anonymous": anonymous}
    return run_sweep(sweep_config(config, settings, data=data, models=models, **flags), overwrite)


def run_sweep(config: Config, overwrite: bool) -> Sweep:
    folder, config, studies = _plan(config, overwrite)
    with sigterm_as_interrupt(), startup.joined(), ExitStack() as stack:
        runner = _TrialRunner(config, capacity(config.workers, config.trials_per_gpu, config.at_once), stack)
        announce(studies, runner.capacity.description, folder)
        check_shared(folder)
        corpora, broken = prepare_studies(config, studies)
        stack.enter_context(locked(folder))
        manifest = start_run(folder, Manifest.of(config, studies, corpora, broken), overwrite)
        run = Run(folder, [study for study in studies if study.key in corpora])
        corpora = add_features(run.studies, corpora)
        runner.complete(run, corpora, config.asha)
        winners = RunWinners(run, corpora, manifest.repeats, _refit_corpora(run, config, manifest))
        retrainings, their_corpora = winners.retrainings()
        runner.complete(retrainings, their_corpora, asha=None)
        winners.save(retrainings)
        return Sweep(folder, write_outputs(folder))


def _plan(config: Config, overwrite: bool) -> tuple[Location, Config, list[Study]]:
    studies = plan(config)
    folder = output_location(config.out) if config.out else default_folder(sweep_folder_name(config))
    check_replaceable(folder, MANIFEST)
    return (folder, config, studies) if overwrite else (folder, *resumed_plan(folder, config, studies))


@dataclass(frozen=True)
class _TrialRunner:
    config: Config
    capacity: Capacity
    stack: ExitStack  # which ends Ray, if a trial has needed one to be started

    def complete(self, run: Run, corpora: dict[str, Corpus], asha: Asha | None) -> None:
        """Runs every trial that the run lacks."""
        run.tidy()
        run.reopen()
        for study in run.studies:
            if study.spec().solved and not study.space and not run.finished(study):
                self._solve_here(run, study, corpora[study.key])
        if TrialQueue(run).remaining():
            self.stack.enter_context(startup.running(dashboard=self.capacity.workers > 1))
            search(run, corpora, self.capacity, asha, self.config.checkpoint_seconds)

    def _solve_here(self, run: Run, study: Study, corpus: Corpus) -> None:
        started = time.perf_counter()
        try:
            trained = TrainedModel.on_cpu(study.spec(), corpus)
        except Exception as error:
            run.record(study, Trial(number=0, searched={}, **failure(error)))
            return
        seconds = time.perf_counter() - started
        trial = Trial(number=0, searched={}, status="completed", epochs=trained.epochs, seconds=seconds)
        write(run.weights_path(study, trial), trained.weights)
        run.record(study, trial)


def _refit_corpora(run: Run, config: Config, manifest: Manifest) -> dict[str, Corpus]:
    studies = list(filter(run.best, run.studies)) if manifest.refit else []
    return add_features(studies, prepare_studies(config, studies, all_rows=True)[0])
