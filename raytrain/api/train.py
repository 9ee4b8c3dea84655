"""`raytrain.train`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from raytrain.data.corpus import Corpus
from raytrain.data.prepare import prepare
from raytrain.data.sources.resolve import find_shards
from raytrain.inference.folders import MANIFEST, ModelFolder
from raytrain.inference.saved import SavedModel, load
from raytrain.messages import InputError, NoResultError, say
from raytrain.models.base import Model
from raytrain.runs.config import Config, resolve
from raytrain.runs.folder_names import training_folder_name
from raytrain.runs.winners import Retraining, Winner
from raytrain.settings import CorpusSettings
from raytrain.storage import check_replaceable, default_folder, output_location
from raytrain.training.devices import best_device
from raytrain.training.distributed import Replica
from raytrain.training.evaluation import TrainedModel
from raytrain.training.features import with_features
from raytrain.training.loop import Checkpointing, DivergedError, EpochReport, fit
from raytrain.training.spec import ModelSpec


def train(
    data: str | Path | Sequence[str | Path],
    model: str | type[Model],
    *,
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
) -> SavedModel:
    """Trains one model and saves its best epoch. Any other keyword is a setting, as with `--set`.

    Several files or folders are shards of one data set.
    """
    flags: dict[str, Any] = {"workers": workers, "out": out, "columns": columns, "encoding": encoding}
    flags |= {"refit": refit, "skip_bad_rows": skip_bad_rows}
    flags |= {"scale": scale, "anonymous": anonymous}
    return load(run_training(resolve(None, settings, data=data, models=model, **flags), overwrite).folder)


def run_training(config: Config, overwrite: bool) -> ModelFolder:
    if len(set(config.models)) > 1:
        raise InputError("train takes one --model. To compare several, use sweep.")
    source, spec = find_shards(config.data), ModelSpec.of(config.models[0], config.settings)
    name = training_folder_name(config, source, spec.name)
    folder = output_location(config.out) if config.out else default_folder(name)
    check_replaceable(folder, MANIFEST)
    if (folder / MANIFEST).exists() and not overwrite:
        raise InputError(f"{folder} already holds a model. Give another --out, or --overwrite.")

    def corpus_of(all_rows: bool) -> Corpus:
        settings = CorpusSettings.among(config.settings | spec.settings.model_dump())
        spec.check(corpus := prepare(source, settings, config.reading, all_rows), config.workers)
        return with_features(spec.model_class, corpus)

    def retrain(retraining: Retraining) -> TrainedModel:
        say("Refitting on all rows.")
        return _train(retraining.spec, retraining.corpus, config)

    winner = Winner(
        _train(spec, corpus_of(False), config), all_rows=corpus_of(True) if config.refit else None
    )
    baseline = winner.trained
    if spec.name != spec.task.baseline:
        baseline = TrainedModel.on_cpu(ModelSpec.of(spec.task.baseline, config.settings), baseline.corpus)
    return winner.save(folder, source.name, baseline, retrain)


def _train(spec: ModelSpec, corpus: Corpus, config: Config) -> TrainedModel:
    alone = config.workers == 1 or spec.solved
    training = fit(spec, corpus, Replica(best_device())) if alone else _on_ray(spec, corpus, config)
    try:
        return TrainedModel.after(spec, corpus, _logged(spec, corpus, training))
    except DivergedError as error:
        raise NoResultError(f"{spec.name} {error}. Try a lower --set learning_rate.") from None


def _logged(spec: ModelSpec, corpus: Corpus, training: Iterator[EpochReport]) -> Iterator[EpochReport]:
    task = spec.task
    keys = [task.train_key, task.valid_key] if corpus.valid.size else [task.train_key]
    for report in training:
        epoch = report.epochs[-1]
        figures = [f"{task.title(key)} {getattr(epoch, key):.4f}" for key in keys if hasattr(epoch, key)]
        rate = f"{epoch.examples / epoch.train_seconds:,.0f} examples a second"
        say(f"epoch {len(report.epochs)}: {', '.join([*figures, rate])}")
        yield report


def _on_ray(spec: ModelSpec, corpus: Corpus, config: Config) -> Iterator[EpochReport]:
    # Imported here, so that one worker needs no Ray.
    from raytrain.cluster import capacity, ddp, sharding, startup

    with ExitStack() as stack:
        stack.enter_context(startup.joined())
        resources = capacity.capacity(config.workers)
        stack.enter_context(startup.running(dashboard=True))
        shared = sharding.SharedInputs.of([(spec, corpus)], config.workers)
        group = stack.enter_context(closing(ddp.WorkerGroup(shared, resources)))
        checkpointing = Checkpointing(seconds=config.checkpoint_seconds)
        yield from group.fit(spec, corpus.metadata.fingerprint, checkpointing)
