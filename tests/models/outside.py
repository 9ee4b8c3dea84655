"""Models as a user would write them, outside the package."""

import numpy as np
import torch
from torch import nn

import raytrain


class Autoencoder(raytrain.RankingModel):
    class Settings(raytrain.TrainingSettings):
        hidden: int = 8
        learning_rate: float = 0.02

        search_space = {"hidden": raytrain.Range(low=2, high=16)}  # noqa: RUF012

    def __init__(self, corpus, settings):
        super().__init__(corpus, settings)
        items = 1 + corpus.metadata.known_items
        self.encode, self.decode = nn.Linear(items, settings.hidden), nn.Linear(settings.hidden, items)

    def item_scores(self, user_B, history_BK):
        return self.decode(self.encode(history_BK).tanh())


class Activity(raytrain.RatingModel):
    """Biases, and a weight for how many items the user has rated."""

    derivations = 0

    @classmethod
    def derive_features(cls, corpus):
        cls.derivations += 1
        return {"activity": np.log1p(np.bincount(corpus.train.user, minlength=len(corpus.users)), dtype="f")}

    def __init__(self, corpus, settings):
        super().__init__(corpus, settings)
        self.register_buffer("activity", torch.tensor(corpus.features["activity"]), persistent=False)
        self.ids, self.weight = raytrain.IdEmbedding(corpus.metadata, 1), nn.Parameter(torch.ones(()) / 9)

    def score(self, batch):
        return 3 * self.ids(batch).sum(0)[:, 0] + self.weight * (self.activity[batch.user_B] - 2)
