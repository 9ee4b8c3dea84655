"""A chosen model's score on the test rows, which nothing else reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch

from raytrain.data.corpus import Corpus
from raytrain.models import BASELINE
from raytrain.models.base import Model, SolvedModel, StarModel
from raytrain.training.checkpoints import Epoch, best_epoch, serialise
from raytrain.training.evaluation import medians, predict
from raytrain.training.job import Job
from raytrain.training.loop import Progress, fit
from raytrain.training.metrics import paired_interval
from raytrain.training.team import Team


@dataclass(frozen=True)
class Trained:
    job: Job
    corpus: Corpus
    epochs: list[Epoch]
    weights: bytes  # of the best epoch

    @classmethod
    def after(cls, job: Job, corpus: Corpus, training: Iterable[Progress]) -> Self:
        epochs, best = [], b""
        for progress in training:
            epochs, best = progress.epochs, progress.weights or best
        return cls(job, corpus, epochs, best)

    @classmethod
    def on_cpu(cls, job: Job, corpus: Corpus) -> Self:
        return cls.after(job, corpus, fit(job, corpus, Team(torch.device("cpu"))))

    def solved_again(self, corpus: Corpus) -> "Trained":
        """A solved model's refit, with what validation chose for it."""
        model = self.job.build(corpus)
        assert isinstance(model, SolvedModel)
        assert isinstance(self.model, SolvedModel)
        model.choice.data = self.model.choice.data
        model.solve(corpus)
        return Trained(self.job, corpus, self.epochs, serialise(model.state_dict()))

    @cached_property
    def model(self) -> Model:
        return self.job.restore(self.corpus, self.weights)

    @cached_property
    def test_errors(self) -> np.ndarray:
        return predict(self.model, self.corpus.test) - self.corpus.test.rating

    def test_table(self) -> pa.Table:
        """Each test row's prediction, with how many training ratings its user and its item have."""
        corpus, rows = self.corpus, self.corpus.test
        return pa.table(
            {
                "user": corpus.users.take(rows.user),
                "item": corpus.items.take(rows.item),
                "rating": rows.rating,
                "prediction": rows.rating + self.test_errors,
                "user_ratings": np.bincount(corpus.train.user, minlength=len(corpus.users))[rows.user],
                "item_ratings": np.bincount(corpus.train.item, minlength=len(corpus.items))[rows.item],
            }
        )

    def scores(self) -> dict[str, float]:
        return {
            "valid_mse": min(epoch.valid_mse for epoch in self.epochs),
            "test_mse": float(np.square(self.test_errors).mean()),
            "test_mae": float(np.abs(self.test_errors).mean()),
        }

    def metrics(self, baseline: "Trained") -> dict[str, Any]:
        """metrics.json. `vs_bias` is the test MSE less the baseline's, with a paired 95% interval."""
        metrics: dict[str, Any] = self.scores()
        if isinstance(self.model, StarModel):
            test = self.corpus.test
            metrics["test_mae_median"] = float(np.abs(medians(self.model, test) - test.rating).mean())
        if self.job.model != BASELINE:
            gap = paired_interval(self.test_errors**2 - baseline.test_errors**2, self.corpus.test.user)
            metrics |= dict(zip(("vs_bias", "vs_bias_low", "vs_bias_high"), gap, strict=True))
        epochs = [epoch.model_dump() for epoch in self.epochs]
        return metrics | {"bias": baseline.scores(), "best_epoch": best_epoch(self.epochs), "epochs": epochs}
