"""`raytrain.train`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from raytrain.data.corpus import Corpus
from raytrain.data.prepare import prepare
from raytrain.data.sources import find_shards
from raytrain.inference import saved
from raytrain.messages import InputError, NoResultError, say
from raytrain.models import BASELINE
from raytrain.runs.config import Config, resolve
from raytrain.runs.plan import model_settings
from raytrain.storage import check_replaceable, default_folder, digest, output_place
from raytrain.training.checkpoints import best_epoch
from raytrain.training.devices import best_device
from raytrain.training.job import Job
from raytrain.training.loop import DivergedError, Progress, Recovery, fit
from raytrain.training.scoring import Trained
from raytrain.training.team import Team


def train(
    data: str | Path | Sequence[str | Path],
    model: str,
    *,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    refit: bool = False,
    skip_bad_rows: bool = False,
    columns: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> saved.SavedModel:
    """Trains one model and saves its best epoch. Any other keyword is a setting, as with `--set`.

    Several files or folders are shards of one data set.
    """
    flags: dict[str, Any] = {"workers": workers, "out": out, "columns": columns, "encoding": encoding}
    flags |= {"refit": refit, "skip_bad_rows": skip_bad_rows}
    return run_training(resolve(None, settings, data=data, models=model, **flags), overwrite)


def run_training(config: Config, overwrite: bool) -> saved.SavedModel:
    if len(set(config.models)) > 1:
        raise InputError("train takes one --model. To compare several, use sweep.")
    source, model = find_shards(config.data), config.models[0]
    job = Job(model, model_settings(model, config.settings))
    identity = [source.address, job.settings.model_dump(), config.reading.model_dump(), config.refit]
    name = f"{source.name}-{model}-{digest(identity)[:8]}"
    folder = output_place(config.out) if config.out else default_folder(name)
    check_replaceable(folder, saved.MANIFEST)
    if (folder / saved.MANIFEST).exists() and not overwrite:
        raise InputError(f"{folder} already holds a model. Give another --out, or --overwrite.")
    corpus = prepare(source, job.settings.corpus, config.reading)
    job.check(corpus, config.workers)
    trained = _train(job, corpus, config)
    baseline = trained if model == BASELINE else Trained.on_cpu(Job(BASELINE, job.settings), corpus)
    refit = None
    if config.refit:
        say("Refitting on all rows.")
        whole = prepare(source, job.settings.corpus, config.reading, whole=True)
        shorter = Job(model, job.settings.model_copy(update={"epochs": best_epoch(trained.epochs)}))
        refit = trained.solved_again(whole) if job.solved else _train(shorter, whole, config)
    saved.save(folder, source.name, trained, trained.metrics(baseline), refit)
    return saved.load(folder)


def _train(job: Job, corpus: Corpus, config: Config) -> Trained:
    alone = config.workers == 1 or job.solved
    training = fit(job, corpus, Team(best_device())) if alone else _on_ray(job, corpus, config)
    try:
        return Trained.after(job, corpus, _logged(training))
    except DivergedError as error:
        raise NoResultError(f"{job.model} {error}. Try a lower --set learning_rate.") from None


def _logged(training: Iterator[Progress]) -> Iterator[Progress]:
    for progress in training:
        number, epoch = len(progress.epochs), progress.epochs[-1]
        valid = f", valid MSE {epoch.valid_mse:.4f}" if epoch.valid_mse else ""  # a refit has none
        rate = f"{epoch.examples / epoch.train_seconds:,.0f} examples a second"
        say(f"epoch {number}: train MSE {epoch.train_mse:.4f}{valid}, {rate}")
        yield progress


def _on_ray(job: Job, corpus: Corpus, config: Config) -> Iterator[Progress]:
    # Imported here, so that one worker needs no Ray.
    from raytrain.cluster import capacity, ddp, sharding, startup

    with ExitStack() as stack:
        stack.enter_context(startup.joined())
        room = capacity.capacity(config.workers)
        stack.enter_context(startup.running(dashboard=True))
        shared = sharding.Shared.of([corpus], config.workers)
        group = stack.enter_context(closing(ddp.WorkerGroup(shared, room)))
        yield from group.fit(job, corpus.facts.fingerprint, Recovery(seconds=config.checkpoint_seconds))
