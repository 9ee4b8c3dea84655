"""The one training loop. Each runner calls it, alone or as one member of a team."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from raytrain.data.corpus import Corpus, Rows
from raytrain.models.base import Model, SolvedModel
from raytrain.ops.host import flushing_denormals, keep_freed_memory
from raytrain.settings import Settings
from raytrain.training.checkpoints import Epoch, Past, best_epoch, checkpoint, resume, serialise
from raytrain.training.job import Job
from raytrain.training.metrics import squared_errors
from raytrain.training.step import Step
from raytrain.training.team import Team

# A training error this many times that of the plain mean is divergence, finite or not.
DIVERGED_RATIO = 1e4


class DivergedError(Exception):
    pass


class Progress(NamedTuple):
    epochs: list[Epoch]  # all so far
    weights: bytes | None  # the best epoch's, as safetensors, unless an earlier report had them
    last: bool
    checkpoint: bytes | None = None


class Recovery(NamedTuple):
    checkpoint: bytes | None = None  # to go on from
    seconds: float = math.inf  # of work, after which an epoch ends with a new one


def fit(
    job: Job, corpus: Corpus, team: Team, shard: Rows | None = None, recovery: Recovery | None = None
) -> Iterator[Progress]:
    """Trains an epoch at each request, until validation stops improving. `shard` is this member's rows."""
    model, settings, recovery = job.build(corpus).to(team.device), job.settings, recovery or Recovery()
    if isinstance(model, SolvedModel):
        yield _solve(model, corpus)
        return
    keep_freed_memory()
    step = Step(model, shard or corpus.train, settings, team)
    epochs, best_weights = resume(recovery.checkpoint, model, step) if recovery.checkpoint else ([], b"")
    if epochs:  # an interruption may have come between the checkpoint and the report of its epoch
        yield Progress(epochs, best_weights, last=False)
    reported, saved_at, last = best_weights, time.monotonic(), False
    while not last:
        epochs = [*epochs, _epoch(len(epochs) + 1, model, step, corpus, settings, team)]
        # A refit has no validation rows, and keeps its last epoch.
        since_best = len(epochs) - best_epoch(epochs) if corpus.valid.size else 0
        last = len(epochs) >= settings.epochs or since_best >= settings.patience
        if team.rank > 0:
            yield Progress(epochs, None, last)
            continue
        if since_best == 0:
            with step.average.applied():
                best_weights = serialise(model.state_dict())
        saved = None
        if not last and time.monotonic() - saved_at >= recovery.seconds:
            saved, saved_at = checkpoint(model, step, Past(epochs, best_weights)), time.monotonic()
        yield Progress(epochs, None if best_weights is reported else best_weights, last, saved)
        reported = best_weights


def _epoch(number: int, model: Model, step: Step, corpus: Corpus, settings: Settings, team: Team) -> Epoch:
    started, rows = time.perf_counter(), corpus.train.size
    rng = np.random.default_rng([settings.seed, number, team.rank])
    torch.manual_seed(rng.integers(2**63))
    model.train()
    with flushing_denormals():
        train_error = step.through(team.schedule(rows, settings.batch_size, rng))
    trained = time.perf_counter()
    with step.average.applied():
        valid_error = squared_errors(model, team.share(corpus.valid)).sum()
    # All members see the same totals, so they agree on when to stop.
    train_error, valid_error = team.total(train_error, valid_error)
    train_mse, valid_mse = train_error / rows, valid_error / max(corpus.valid.size, 1)
    if not (train_mse < DIVERGED_RATIO * corpus.facts.spread**2 and math.isfinite(valid_mse)):
        raise DivergedError(f"diverged in epoch {number}, with a training error of {train_mse:.3g}")
    return Epoch(
        train_mse=train_mse,
        valid_mse=valid_mse,
        train_seconds=trained - started,
        valid_seconds=time.perf_counter() - trained,
        examples=rows,
    )


def _solve(model: SolvedModel, corpus: Corpus) -> Progress:
    started = time.perf_counter()
    model.choose(corpus, lambda: squared_errors(model, corpus.valid).mean())
    result = Epoch(
        train_seconds=time.perf_counter() - started,
        train_mse=squared_errors(model, corpus.train).mean(),
        valid_mse=squared_errors(model, corpus.valid).mean(),
        valid_seconds=0,
        examples=corpus.train.size,
    )
    return Progress([result], serialise(model.state_dict()), last=True)
