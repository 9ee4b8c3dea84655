"""A model's name and its settings: all that it takes to build it."""

from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch

from raytrain.data.corpus import Corpus
from raytrain.messages import InputError
from raytrain.models import model_class
from raytrain.models.base import Model, SolvedModel, TextModel
from raytrain.settings import Settings


@dataclass(frozen=True)
class Job:
    model: str
    settings: Settings

    def check(self, corpus: Corpus, workers: int) -> None:
        if issubclass(model_class(self.model), TextModel):
            self.settings.check_batch()
        if workers > corpus.train.size:
            raise InputError(f"--workers {workers} is more than the {corpus.train.size} training rows.")
        size = self.settings.word_dim if corpus.vectors is None else corpus.vectors.shape[1]
        if issubclass(model_class(self.model), TextModel) and size != self.settings.word_dim:
            raise InputError(
                f"{self.settings.word_vectors} has vectors of size {size}, but word_dim is "
                f"{self.settings.word_dim}. Add --set word_dim={size}."
            )

    @property
    def solved(self) -> bool:
        return issubclass(model_class(self.model), SolvedModel)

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
