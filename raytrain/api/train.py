"""`raytrain.train`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from raytrain.api.load import load
from raytrain.data.blocks import BlockMap, map_here
from raytrain.data.corpus import Corpus
from raytrain.data.prepare import Preparer
from raytrain.data.sources.resolve import find_shards
from raytrain.inference.folders import MANIFEST, ModelFolder
from raytrain.inference.items import TITLES, ItemDetails
from raytrain.inference.saved import SavedModel
from raytrain.messages import InputError, NoResultError, say
from raytrain.models.base import Model
from raytrain.runs.config import Config, resolve
from raytrain.runs.folder_names import training_folder_name
from raytrain.runs.winners import Retraining, Winner
from raytrain.settings import CorpusSettings
from raytrain.storage import check_replaceable, default_folder, output_location, remove
from raytrain.training import batches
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
    items: str | Path | None = None,
    **settings: Any,
) -> SavedModel:
    """Trains one model and saves its best epoch. Any other keyword is a setting, as with `--set`.

    Several files or folders are shards of one data set.
    """
    flags: dict[str, Any] = {"workers": workers, "out": out, "columns": columns, "encoding": encoding}
    flags |= {"refit": refit, "skip_bad_rows": skip_bad_rows}
    flags |= {"scale": scale, "anonymous": anonymous, "items": items}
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

    details = ItemDetails.read(config.items, config.encoding) if config.items else None
    with ExitStack() as stack:
        trainer = _Trainer(config, stack)
        preparer = Preparer(config.reading, trainer.block_map())
        settings = CorpusSettings.among(config.settings | spec.settings.model_dump())
        corpus = preparer.prepare(source, settings)
        if details:
            details.say_coverage(source.name, corpus.items)
        if config.grow_batches and batches.can_grow(spec.model_class, config.settings):
            spec = spec.changed(
                **batches.grown(spec.model_class, spec.settings.model_dump(), corpus.counts())[0]
            )
        spec.check(corpus, config.workers)
        trained = trainer.train(spec, with_features(spec.model_class, corpus))
        all_rows = (
            with_features(spec.model_class, preparer.prepare(source, settings, True))
            if config.refit
            else None
        )
        baseline = trained
        if spec.name != spec.task.baseline:
            baseline = TrainedModel.on_cpu(ModelSpec.of(spec.task.baseline, config.settings), corpus)
        saved = Winner(trained, all_rows=all_rows).save(folder, source.name, baseline, trainer.refit)
    details.save(folder) if details else remove(folder / TITLES)
    return saved


class _Trainer:
    """Ray is imported only for several workers."""

    def __init__(self, config: Config, stack: ExitStack) -> None:
        self.config, self.stack = config, stack

    def block_map(self) -> BlockMap:
        if self.config.workers == 1:
            return map_here
        from raytrain.cluster import blocks, startup

        self.stack.enter_context(startup.joined())
        return blocks.for_large_files()

    def train(self, spec: ModelSpec, corpus: Corpus) -> TrainedModel:
        alone = self.config.workers == 1 or spec.solved
        training = fit(spec, corpus, Replica(best_device())) if alone else self._on_ray(spec, corpus)
        try:
            return TrainedModel.after(spec, corpus, _logged(spec, corpus, training))
        except DivergedError as error:
            raise NoResultError(f"{spec.name} {error}. Try a lower --set learning_rate.") from None

    def refit(self, retraining: Retraining, corpus: Corpus) -> TrainedModel:
        say("Refitting on all rows.")
        return self.train(retraining.spec, corpus)

    def _on_ray(self, spec: ModelSpec, corpus: Corpus) -> Iterator[EpochReport]:
        from raytrain.cluster import capacity, orders, startup

        room = capacity.capacity(self.config.workers)
        with startup.running(dashboard=False), closing(orders.DdpTrainer(room)) as workers:
            yield from workers.fit(spec, corpus, Checkpointing(seconds=self.config.checkpoint_seconds))


def _logged(spec: ModelSpec, corpus: Corpus, training: Iterator[EpochReport]) -> Iterator[EpochReport]:
    task = spec.task
    keys = [task.train_key, task.valid_key] if corpus.valid.size else [task.train_key]
    for report in training:
        epoch = report.epochs[-1]
        figures = [f"{task.title(key)} {getattr(epoch, key):.4f}" for key in keys if hasattr(epoch, key)]
        rate = f"{epoch.examples / epoch.train_seconds:,.0f} examples a second"
        say(f"epoch {len(report.epochs)}: {', '.join([*figures, rate])}")
        yield report
