"""The MODEL folder: all that prediction needs, movable, and free of pickles."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
import safetensors

from raytrain.data.building.extend import extended
from raytrain.data.corpus import Corpus
from raytrain.data.corpus_files import load_corpus, save_corpus
from raytrain.data.reading.readers import read_frame, read_reviews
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
from raytrain.tasks import Task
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

    def with_reviews(self, reviews: Reviews, reading: ReadOptions) -> "ModelFolder":
        reading = reading.model_copy(update={"anonymous": self.corpus.metadata.anonymous})
        if isinstance(reviews, pd.DataFrame):
            table = read_frame(reviews, reading)
        else:
            table = read_reviews(
                data_files(*(reviews if isinstance(reviews, list) else [reviews])), reading, splits=False
            )
        if not self.spec.model_class.reads_histories:
            say(f"{self.spec.name} reads no histories, so new reviews change none of its predictions.")
        return replace(self, corpus=extended(self.corpus, table))

    def restore(self) -> Model:
        with naming_damage(self.folder / WEIGHTS, _FIX):
            return self.spec.restore(self.corpus, self.weights)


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
    about = {"model": spec.name, "task": spec.task.name, "dataset": dataset, "study": study}
    about |= metadata.model_dump(include={"fingerprint", "generated"})
    settings = metadata.settings.model_dump() | spec.settings.model_dump(mode="json")
    with atomic_write(folder) as partial:
        write_manifest(partial / MANIFEST, about | {"settings": settings})
        (partial / METRICS).write_text(json.dumps(evaluation.as_dict(), indent=2) + "\n")
        test_predictions.to_parquet(partial / TEST_PREDICTIONS, index=False)
        (partial / WEIGHTS).write_bytes(trained.weights)
        save_corpus(corpus, partial / "corpus")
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
