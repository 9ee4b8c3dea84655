"""The MODEL folder: all that prediction needs, movable, and free of pickles."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors import SafetensorError

from raytrain.data.corpus import Corpus
from raytrain.messages import InputError
from raytrain.models import model_class
from raytrain.models.base import Model, TextModel
from raytrain.settings import Settings
from raytrain.storage import Place, local_copy, place, read_manifest, staged, write_manifest
from raytrain.training.loop import Job
from raytrain.training.metrics import predict
from raytrain.training.scoring import Trained

MANIFEST = "model.json"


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

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """`user, item, prediction` for each row of a table with `user` and `item` columns, in its order."""
        for role in ("user", "item"):
            if role not in pairs or pairs[role].isna().any():
                raise InputError(f"The pairs need a {role} column, with an ID in every row.")
        users, items = (pa.array(pairs[role].astype(str).str.strip()) for role in ("user", "item"))
        return pairs[["user", "item"]].assign(
            prediction=predict(self.network, self.corpus.rows_for(users, items))
        )


def save(folder: Place, dataset: str, trained: Trained, metrics: dict[str, Any]) -> None:
    job, corpus = trained.job, trained.corpus
    about = {"dataset": dataset, "fingerprint": corpus.facts.fingerprint, "generated": corpus.facts.generated}
    with staged(folder) as partial:
        write_manifest(
            partial / MANIFEST, {"model": job.model, **about, "settings": job.settings.model_dump()}
        )
        (partial / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
        pq.write_table(trained.test_table(), partial / "test_predictions.parquet")
        (partial / "weights.safetensors").write_bytes(trained.weights)
        corpus.for_prediction(with_text=issubclass(model_class(job.model), TextModel)).save(
            partial / "corpus"
        )


def load(path: str | Place) -> SavedModel:
    """Opens a model folder written by `train` or `sweep`."""
    folder = place(path)
    manifest, local = read_manifest(folder / MANIFEST), local_copy(folder)
    try:
        job = Job(manifest["model"], Settings.check(manifest["settings"], f"{folder / MANIFEST}: "))
        corpus = Corpus.load(local / "corpus")
        network = job.restore(corpus, (local / "weights.safetensors").read_bytes())
        metrics = json.loads((local / "metrics.json").read_bytes())
        return SavedModel(folder, manifest["dataset"], job.model, job.settings, metrics, corpus, network)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder} is damaged ({error}). Copy the whole model folder again.") from None
