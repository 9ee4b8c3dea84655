"""The one training loop. Each runner calls it, alone or as one member of a team."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel

from raytrain.data.corpus import Corpus, Rows
from raytrain.messages import InputError
from raytrain.models import model_class
from raytrain.models.base import Model, SolvedModel, TextModel
from raytrain.ops.graphs import Replayed
from raytrain.settings import Settings
from raytrain.training.metrics import squared_errors
from raytrain.training.step import Step
from raytrain.training.team import Team

# A training error this many times that of the plain mean is divergence, finite or not.
DIVERGED_RATIO = 1e4


class DivergedError(Exception):
    pass


class Epoch(BaseModel):
    train_mse: float
    valid_mse: float
    train_seconds: float  # the whole training pass, batch assembly included
    valid_seconds: float
    examples: int


class Progress(NamedTuple):
    epoch: Epoch
    weights: bytes | None  # as safetensors, when no earlier epoch was as good
    last: bool


@dataclass(frozen=True)
class Job:
    model: str
    settings: Settings

    def check(self, corpus: Corpus, workers: int) -> None:
        if workers > corpus.train.size:
            raise InputError(f"--workers {workers} is more than the {corpus.train.size} training rows.")
        size = self.settings.word_dim if corpus.vectors is None else corpus.vectors.shape[1]
        if issubclass(model_class(self.model), TextModel) and size != self.settings.word_dim:
            raise InputError(
                f"{self.settings.word_vectors} has vectors of size {size}, but word_dim is "
                f"{self.settings.word_dim}. Add --set word_dim={size}."
            )

    def settings_used(self) -> dict[str, Any]:
        return self.settings.model_dump(include=set(model_class(self.model).uses))

    def build(self, corpus: Corpus) -> Model:
        torch.manual_seed(self.settings.seed)
        model = model_class(self.model)(corpus, self.settings)
        model.start(corpus)
        return model

    def restore(self, corpus: Corpus, weights: bytes) -> Model:
        with torch.random.fork_rng(devices=[]):
            model = model_class(self.model)(corpus, self.settings)
        model.load_state_dict(safetensors.torch.load(weights))
        return model


def fit(job: Job, corpus: Corpus, team: Team, shard: Rows | None = None) -> Iterator[Progress]:
    """Trains an epoch at each request, until validation stops improving. `shard` is this member's rows."""
    model, settings = job.build(corpus).to(team.device), job.settings
    if isinstance(model, SolvedModel):
        yield _solve(model, corpus)
        return
    torch.manual_seed(settings.seed * team.size + team.rank + 1)
    step = Step(model, shard or corpus.train, settings, team)
    take_step = Replayed(step) if team.device.type == "cuda" and team.size == 1 else step
    valid, rows = team.share(corpus.valid), corpus.train.size
    best_mse, best_epoch = math.inf, 0
    for epoch in range(1, settings.epochs + 1):
        started = time.perf_counter()
        model.train()
        step.squared_error.zero_()
        rng = np.random.default_rng([settings.seed, epoch, team.rank])
        for positions in torch.from_numpy(team.schedule(rows, settings.batch_size, rng)).to(team.device):
            take_step(positions)
        train_error = step.squared_error.item()
        trained = time.perf_counter()
        with step.average.applied():
            valid_error = squared_errors(model, valid).sum()
        # All members see the same totals, so they agree on when to stop.
        train_error, valid_error = team.total(train_error, valid_error)
        train_mse, valid_mse = train_error / rows, valid_error / corpus.valid.size
        if not (train_mse < DIVERGED_RATIO * corpus.facts.spread**2 and math.isfinite(valid_mse)):
            raise DivergedError(f"diverged in epoch {epoch}, with a training error of {train_mse:.3g}")
        if valid_mse < best_mse:
            best_mse, best_epoch = valid_mse, epoch
        result = Epoch(
            train_mse=train_mse,
            valid_mse=valid_mse,
            train_seconds=trained - started,
            valid_seconds=time.perf_counter() - trained,
            examples=rows,
        )
        last = epoch == settings.epochs or epoch - best_epoch >= settings.patience
        with step.average.applied():
            weights = weights_of(model) if best_epoch == epoch and team.rank == 0 else None
        yield Progress(result, weights, last)
        if last:
            return


def weights_of(model: Model) -> bytes:
    return safetensors.torch.save(model.state_dict())


def _solve(model: SolvedModel, corpus: Corpus) -> Progress:
    started = time.perf_counter()
    model.solve(corpus, lambda: squared_errors(model, corpus.valid).mean())
    result = Epoch(
        train_seconds=time.perf_counter() - started,
        train_mse=squared_errors(model, corpus.train).mean(),
        valid_mse=squared_errors(model, corpus.valid).mean(),
        valid_seconds=0,
        examples=corpus.train.size,
    )
    return Progress(result, weights_of(model), last=True)
