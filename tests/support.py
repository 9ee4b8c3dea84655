"""The small data and models that tests share."""

import gzip
import resource
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from raytrain.data.build import build_corpus
from raytrain.data.generate import generate
from raytrain.runs.plan import model_settings
from raytrain.settings import CorpusSettings
from raytrain.training.evaluation import predict
from raytrain.training.job import Job
from raytrain.training.scoring import Trained
from raytrain.training.team import Team

ROOT = Path(__file__).parents[1]
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIATESTKEYIDENTIFIER",
    "AWS_SECRET_ACCESS_KEY": "test-secret-that-must-not-leak",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
MAIN = "from raytrain.cli import main; main()"
USER, ITEM = "generated-user-1", "generated-item-1"
CPU = Team(torch.device("cpu"))
SMALL = {"max_reviews": 4, "document_words": 30, "word_dim": 8, "filters": 6, "factors": 4, "pointers": 2}
AMAZON_2014 = {
    "user": "reviewerID",
    "item": "asin",
    "rating": "overall",
    "text": "reviewText",
    "time": "unixReviewTime",
}


@cache
def _reviews(rows, seed):
    split = np.random.default_rng(seed).choice(["train", "valid", "test"], rows, p=[0.8, 0.1, 0.1])
    return generate(rows, seed).assign(split=split)


def reviews(rows=400, seed=0):
    """Generated reviews with a split column."""
    return _reviews(rows, seed).copy()


def table(*rows, columns=("user", "item", "rating", "text", "time", "split")):
    """A few rows written out, with a validation and a test row added where there is a split column."""
    frame = pd.DataFrame(rows, columns=columns)
    if "split" in columns:
        held_out = [{"user": part, "item": part, "rating": 3, "split": part} for part in ("valid", "test")]
        frame = pd.concat([frame, pd.DataFrame(held_out)], ignore_index=True)
    return frame.astype({"rating": float})


def corpus_of(frame, max_words=12, **settings):
    return build_corpus("reviews", frame, CorpusSettings(max_words=max_words, **settings), "fingerprint")


def job(model, **settings):
    return Job(model, model_settings(model, SMALL | settings))


def trained(model, corpus, **settings):
    return Trained.on_cpu(job(model, **settings), corpus)


def network(model, corpus, **settings):
    done = trained(model, corpus, **settings)
    return done.job.restore(corpus, done.weights)


def predictions(model, corpus, pairs):
    return predict(model, corpus.rows_for(pa.array(pairs.user), pa.array(pairs["item"])))


def scrambled(model, scale=0.5):
    """The model with every weight random, so that no part hides behind a zero that it starts with."""
    generator = torch.Generator().manual_seed(1)
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            parameter.data = torch.randn(parameter.shape, generator=generator) * scale
            if isinstance(module, torch.nn.Embedding):
                parameter.data[0] = 0
    return model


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
