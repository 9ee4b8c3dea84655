"""The small data and models that tests share."""

import gzip
import resource
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from raytrain.data.index import CorpusIndex
from raytrain.data.prepare import Preparer
from raytrain.data.sources.resolve import find_source
from raytrain.models.registry import BUILT_IN, model_class
from raytrain.settings import CorpusSettings
from raytrain.testing.candidate import SMALL, corpus_of, reviews, scrambled
from raytrain.training.distributed import Replica
from raytrain.training.evaluation import TrainedModel
from raytrain.training.spec import ModelSpec

__all__ = ["SMALL", "corpus_of", "reviews", "scrambled"]

ROOT = Path(__file__).parents[1]
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIATESTKEYIDENTIFIER",
    "AWS_SECRET_ACCESS_KEY": "test-secret-that-must-not-leak",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
MAIN = "from raytrain.cli import main; main()"
USER, ITEM = "generated-user-1", "generated-item-1"
CPU = Replica(torch.device("cpu"))
RATING_MODELS = [name for name in BUILT_IN if model_class(name).task == "rating"]
AMAZON_2014 = {
    "user": "reviewerID",
    "item": "asin",
    "rating": "overall",
    "text": "reviewText",
    "time": "unixReviewTime",
}


def table(*rows, columns=("user", "item", "rating", "text", "time", "split")):
    """A few rows written out, with a validation and a test row added where there is a split column."""
    frame = pd.DataFrame(rows, columns=columns)
    if "split" in columns:
        held_out = [{"user": part, "item": part, "rating": 3, "split": part} for part in ("valid", "test")]
        frame = pd.concat([frame, pd.DataFrame(held_out)], ignore_index=True)
    return frame.astype({"rating": float})


def prepared(data, **settings):
    return Preparer().prepare(find_source(data), CorpusSettings(**settings))


def spec_of(model, **settings):
    return ModelSpec.of(model, SMALL | settings)


def trained(model, corpus, **settings):
    return TrainedModel.on_cpu(spec_of(model, **settings), corpus)


def network(model, corpus, **settings):
    done = trained(model, corpus, **settings)
    return done.spec.restore(corpus, done.weights)


def rows_for(corpus, users, items):
    return CorpusIndex(corpus).rows(pd.Series(users), pd.Series(items))


def predictions(model, corpus, pairs):
    return model.predict(rows_for(corpus, pairs.user, pairs["item"]))


def squared_errors(model, rows):
    return (model.predict(rows) - rows.rating) ** 2


def amazon_file(frame, lines=0):
    """The bytes of a table as a file of the 2014 release, filled up to `lines` with blank ones."""
    text = frame[list(AMAZON_2014)].rename(columns=AMAZON_2014).to_json(orient="records", lines=True)
    return gzip.compress((text + "\n" * (lines - len(frame))).encode())


def glove_zip(path, last_line="<unk> 0\n"):
    """An archive of the shape of the hub's: Stanford's 400,000 lines, and one more."""
    text = f"good{' 0.5' * 50}\nawful{' -0.5' * 50}\n" + "filler 0\n" * 399_998 + last_line
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.300d.txt", np.random.default_rng(0).bytes(200_000))
        archive.writestr("glove.6B.50d.txt", text)
        archive.writestr("glove.6B.100d.txt", "good" + " 1" * 100)


@contextmanager
def full_disk(room):
    """No file of this process can grow past `room` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
