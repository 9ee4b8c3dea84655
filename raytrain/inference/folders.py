"""The MODEL folder: all that prediction needs, movable, and free of pickles."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.parquet as pq
import safetensors

from raytrain.data.building.extend import extended
from raytrain.data.corpus import Corpus
from raytrain.data.corpus_files import load_corpus, save_corpus
from raytrain.data.reading.readers import rated_or_not, read_frame, read_reviews
from raytrain.data.sources.resolve import data_files
from raytrain.messages import InputError, say
from raytrain.models.base import Model
from raytrain.models.registry import BUILT_IN, model_class, register
from raytrain.settings import ReadOptions
from raytrain.storage import (
    Location,
    atomic_write,
    local_copy,
    locate,
    naming_damage,
    read_manifest,
    write_manifest,
)
from raytrain.tasks import RATING, Task
from raytrain.training.evaluation import Evaluation, TrainedModel
from raytrain.training.spec import ModelSpec

MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
METRICS, TEST_PREDICTIONS = "metrics.json", "test_predictions.parquet"
CONTENTS = (WEIGHTS, METRICS, TEST_PREDICTIONS, "corpus", MANIFEST)  # any other file is the user's
_FIX = "Copy the whole model folder again."

Reviews = pd.DataFrame | str | Location | list[str]


@dataclass(frozen=True, repr=False)
class ModelFolder:
    """What a model folder holds."""

    folder: Location
    dataset: str
    spec: ModelSpec
    evaluation: Evaluation
    corpus: Corpus
    weights: bytes

    def restore(self) -> Model:
        with naming_damage(self.folder / WEIGHTS, _FIX):
            return self.spec.restore(self.corpus, self.weights)


class NewReviews(NamedTuple):
    table: pd.DataFrame  # which need have no ratings, unless only rating models are to read it

    @classmethod
    def read(cls, reviews: Reviews, reading: ReadOptions, folders: Sequence[ModelFolder]) -> "NewReviews":
        reading = reading.model_copy(update={"anonymous": folders[0].corpus.metadata.anonymous})
        if isinstance(reviews, pd.DataFrame):
            read = partial(read_frame, reviews, reading)
        else:
            files = data_files(*(reviews if isinstance(reviews, list) else [reviews]))
            read = partial(read_reviews, files, reading, splits=False)
        table, missing = rated_or_not(read, reading)
        if missing and all(folder.spec.task is RATING for folder in folders):
            raise missing
        return cls(table.drop(columns="rating") if missing else table)

    def suit(self, model: str, task: str) -> bool:
        if not (found := task != RATING.name or "rating" in self.table):
            say(f"The new reviews have no rating column, so {model} does not read them.")
        return found

    def added_to(self, folders: Sequence[ModelFolder]) -> list[ModelFolder]:
        return [self._added_to(f) if self.suit(f.spec.name, f.spec.task.name) else f for f in folders]

    def _added_to(self, folder: ModelFolder) -> ModelFolder:
        model, corpus = folder.spec.model_class, extended(folder.corpus, self.table)
        if not model.reads_histories:
            say(f"{folder.spec.name} reads no histories, so new reviews change none of its predictions.")
        features = folder.corpus.features if model.features_are_fitted else {}
        return replace(folder, corpus=replace(corpus, features=features))


def save(
    folder: Location,
    dataset: str,
    trained: TrainedModel,
    evaluation: Evaluation,
    test_predictions: pd.DataFrame,
    study: str | None = None,
) -> ModelFolder:
    """`study` is the key of the sweep's study that saves it."""
    spec, metadata = trained.spec, trained.corpus.metadata
    corpus = trained.corpus.keeping(*spec.model_class.corpus_parts)
    corpus = replace(corpus, features=spec.model_class.saved_features(corpus.features))
    about = {"model": spec.name, "task": spec.task.name, "dataset": dataset, "study": study}
    about |= metadata.model_dump(include={"fingerprint", "generated"})
    settings = metadata.settings.model_dump() | spec.settings.model_dump(mode="json")
    with atomic_write(folder) as new:
        write_manifest(new / MANIFEST, about | {"settings": settings})
        (new / METRICS).write_text(json.dumps(evaluation.as_dict(), indent=2) + "\n")
        test_predictions.to_parquet(new / TEST_PREDICTIONS, index=False)
        (new / WEIGHTS).write_bytes(trained.weights)
        save_corpus(corpus, new / "corpus")
    return ModelFolder(folder, dataset, spec, evaluation, corpus, trained.weights)


def read_folder(path: str | Location, model: str | type[Model] | None = None) -> ModelFolder:
    """`model` names the class of an outside model, which is never imported on the folder's word alone."""
    folder = locate(path)
    manifest: dict[str, Any] = read_manifest(folder / MANIFEST)
    local, named = local_copy(folder), model_class(register(model)) if model else None
    with naming_damage(folder / MANIFEST, _FIX):
        dataset, spec = manifest["dataset"], ModelSpec.of(manifest["model"], manifest["settings"], named)
    _, colon, stored_class = BUILT_IN.get(spec.name, spec.name).partition(":")
    if named and colon and named.__name__ != stored_class:
        raise InputError(f"{folder} holds the model {spec.name}, and not a {named.__name__}.")
    corpus = load_corpus(local / "corpus", _FIX)
    if missing := [part for part in spec.model_class.corpus_parts if getattr(corpus, part) is None]:
        raise InputError(f"{folder / 'corpus'} is damaged (it has no {missing[0].replace('_', ' ')}). {_FIX}")
    with naming_damage(folder / WEIGHTS, _FIX):
        weights = (local / WEIGHTS).read_bytes()
    return ModelFolder(folder, dataset, spec, read_evaluation(folder, spec.task, _FIX), corpus, weights)


def check_folder(folder: Path) -> None:
    """Raises InputError if one of its larger files is missing or cut short. It reads little of them."""
    load_corpus(folder / "corpus")
    with naming_damage(folder, _FIX):
        safetensors.safe_open(folder / WEIGHTS, "numpy")
        pq.read_metadata(folder / TEST_PREDICTIONS)


def read_evaluation(folder: Location, task: Task, fix: str) -> Evaluation:
    with naming_damage(folder / METRICS, fix):
        return Evaluation.from_dict(task, json.loads((folder / METRICS).read_bytes()))
