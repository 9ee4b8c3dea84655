"""The MODEL folder: all that prediction needs, movable, and free of pickles."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from raytrain.data.corpus import Corpus
from raytrain.data.extend import extended
from raytrain.data.readers import read_frame, read_reviews
from raytrain.data.sources import data_files
from raytrain.inference.explanations import Explanation, explanation
from raytrain.inference.predictions import predictions
from raytrain.inference.recommendations import Recommender
from raytrain.messages import InputError, say
from raytrain.models import model_class
from raytrain.models.base import AttentiveModel, Model, TextModel
from raytrain.settings import Reading, Settings
from raytrain.storage import Place, local_copy, naming_damage, place, read_manifest, staged, write_manifest
from raytrain.training.checkpoints import serialise
from raytrain.training.job import Job
from raytrain.training.scoring import Trained

MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
METRICS, TEST_PREDICTIONS = "metrics.json", "test_predictions.parquet"
CONTENTS = (
    WEIGHTS,
    METRICS,
    TEST_PREDICTIONS,
    "corpus",
    MANIFEST,
)  # anything else in the folder is the user's
REFIT_NOTE = "These weights were retrained on all rows. The metrics are from before that."


@dataclass(frozen=True, repr=False)
class SavedModel:
    """A trained model, with the IDs and review histories that it predicts from."""

    folder: Place
    dataset: str
    name: str
    settings: Settings
    metrics: dict[str, Any]
    corpus: Corpus
    network: Model

    def with_reviews(
        self, reviews: pd.DataFrame | str | Place | list[str], reading: Reading | None = None
    ) -> "SavedModel":
        """The same weights, with more reviews in the histories: a table, or files of any supported kind."""
        reading = reading or Reading()
        if isinstance(reviews, pd.DataFrame):
            table = read_frame(reviews, reading)
        else:
            table = read_reviews(data_files(*(reviews if isinstance(reviews, list) else [reviews])), reading)
        if not self.network.reads_histories:
            say(f"{self.name} reads no histories, so new reviews change none of its predictions.")
        corpus = extended(self.corpus, table)
        network = Job(self.name, self.settings).restore(corpus, serialise(self.network.state_dict()))
        return replace(self, corpus=corpus, network=network)

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """`user, item, prediction` and more, for each row of a table with `user` and `item` columns."""
        return predictions(self.network, self.corpus, pairs)

    def recommend(self, users: Any, top: int = 10) -> pd.DataFrame:
        """For one user's ID or many: the best items that each has not reviewed, best first."""
        return self._recommender.recommend(users if pd.api.types.is_list_like(users) else [users], top)

    def ranking_quality(self, users: int = 500, top: int = 10) -> pd.DataFrame:
        """Hit rate and NDCG of `recommend`, beside popularity's, for a seeded sample of the test users."""
        return self._recommender.quality(users, top)

    def explain(self, user: str, item: str) -> Explanation:
        """The reviews and the words that the model attended to for this pair."""
        return explanation(self.name, self.network, self.corpus, user, item)

    @cached_property
    def _recommender(self) -> Recommender:
        return Recommender(self.network, self.corpus)


def _parts_read_by(job: Job) -> list[str]:
    readers = {"text": TextModel, "wording": AttentiveModel}
    return [part for part, reader in readers.items() if issubclass(model_class(job.model), reader)]


def save(
    folder: Place, dataset: str, scored: Trained, metrics: dict[str, Any], refit: Trained | None = None
) -> None:
    """Writes the model that was scored or, in its place, its `refit`."""
    kept = refit or scored
    job, corpus, weights = kept.job, kept.corpus, kept.weights
    about = {"dataset": dataset, "fingerprint": corpus.facts.fingerprint, "generated": corpus.facts.generated}
    manifest = {"model": job.model, **about, "settings": job.settings.model_dump()}
    if refit:
        metrics = {"refit": REFIT_NOTE} | metrics
    with staged(folder) as partial:
        write_manifest(partial / MANIFEST, manifest)
        (partial / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")
        pq.write_table(scored.test_table(), partial / TEST_PREDICTIONS)
        (partial / WEIGHTS).write_bytes(weights)
        corpus.keeping(*_parts_read_by(job)).save(partial / "corpus")


def load(path: str | Place) -> SavedModel:
    """Opens a model folder written by `train` or `sweep`."""
    folder = place(path)
    manifest, local = read_manifest(folder / MANIFEST), local_copy(folder)
    fix = "Copy the whole model folder again."
    with naming_damage(folder / MANIFEST, fix):
        dataset = manifest["dataset"]
        job = Job(manifest["model"], Settings.check(manifest["settings"], f"{folder / MANIFEST}: "))
    corpus = Corpus.load(local / "corpus", fix)
    if missing := [part for part in _parts_read_by(job) if getattr(corpus, part) is None]:
        raise InputError(f"{folder / 'corpus'} is damaged (it has no {missing[0]}). {fix}")
    with naming_damage(folder / WEIGHTS, fix):
        network = job.restore(corpus, (local / WEIGHTS).read_bytes())
    return SavedModel(folder, dataset, job.model, job.settings, read_metrics(folder, fix), corpus, network)


def read_metrics(folder: Place, fix: str) -> dict[str, Any]:
    with naming_damage(folder / METRICS, fix):
        metrics = json.loads((folder / METRICS).read_bytes())
        if missing := {"valid_mse", "test_mse"}.difference(metrics):
            raise ValueError(f"it has no {min(missing)}")
        return metrics
