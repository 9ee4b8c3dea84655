"""The one way to a saved model's outputs. It is built at load, and no request changes it.

Shapes: B users or pairs, U users, I items.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy import ndarray

from raytrain.data.choices import Choices
from raytrain.data.corpus import Corpus, Rows
from raytrain.data.index import CorpusIndex
from raytrain.messages import InputError
from raytrain.models.base import Eligible, Lists, Model, Precomputed, RankingModel, RatingModel
from raytrain.models.popularity import Popularity
from raytrain.models.signals.periods import recent_counts
from raytrain.settings import ModelSettings

_PAIRS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Predictor:
    name: str
    model: Model
    corpus: Corpus
    index: CorpusIndex
    precomputed: Precomputed
    # Whether the model knows anything about each user, and each item.
    known_U: ndarray
    known_I: ndarray

    @classmethod
    def of(cls, name: str, model: Model, corpus: Corpus) -> Self:
        known_U, known_I = np.zeros(len(corpus.users), bool), np.zeros(len(corpus.items), bool)
        if isinstance(model, RankingModel):
            known_I[corpus.train.item] = True
            known_I[1 + corpus.metadata.known_items :] = False
            known_U[(rows := corpus.all_rows()).user[known_I[rows.item]]] = True
        elif model.reads_histories:
            known_U[corpus.readable_rows().user] = known_I[corpus.train.item] = True
        else:
            known_U[1 : 1 + corpus.metadata.known_users] = known_I[1 : 1 + corpus.metadata.known_items] = True
        with torch.no_grad():
            precomputed = model.eval().precompute()
        return cls(name, model, corpus, CorpusIndex(corpus), precomputed, known_U, known_I)

    @property
    def rating_model(self) -> RatingModel:
        if not isinstance(self.model, RatingModel):
            raise InputError(f"{self.name} ranks items, and predicts no ratings. Use recommend.")
        return self.model

    @cached_property
    def choices(self) -> Choices:
        """Every user's rows, of all splits."""
        return Choices.of(self.corpus, self.corpus.all_rows())

    @cached_property
    def popular_lately(self) -> Popularity:
        counts_I = recent_counts(self.corpus.all_rows(), len(self.corpus.items))
        return Popularity(self.corpus, ModelSettings(), counts_I)

    def for_workers(self) -> Self:
        """Without the raw text, which only explanations read."""
        return replace(self, corpus=self.corpus.keeping())

    def rows(self, pairs: pd.DataFrame) -> Rows:
        return self.index.rows(pairs["user"], pairs["item"])

    def rank(self, choices: Choices, top: int, eligible: Eligible | None = None) -> Lists:
        """A rating model's scores are its ratings."""
        if isinstance(self.model, RankingModel):
            return self.model.rank(choices, top, eligible)
        eligible = eligible or Eligible.outside(choices)
        return Lists.in_blocks(self._best_rated, choices, eligible, top, _PAIRS_AT_ONCE // choices.items)

    def recommend(self, choices: Choices, top: int, eligible: Eligible) -> Lists:
        """`rank`, but where a ranking model knows no item of the history, what is popular lately."""
        if not isinstance(self.model, RankingModel) or (known_B := self.known_U[choices.user_B]).all():
            return self.rank(choices, top, eligible)
        found = self.popular_lately.rank(choices, top, eligible)
        own = self.rank(choices.take(known_B), top, eligible.take(known_B))
        found.item_BT[known_B], found.score_BT[known_B] = own
        return found

    def _best_rated(self, choices: Choices, eligible: Eligible, top: int) -> Lists:
        user, item = (allowed_BI := eligible.dense()).nonzero()
        ratings_BI, pairs = np.full(allowed_BI.shape, -np.inf), Rows.unrated(choices.user_B[user], item)
        # Unclipped, or the best items would tie at the top of the scale.
        ratings_BI[user, item] = self.rating_model.predict(pairs, self.precomputed, clip=False)
        best_BT = np.argsort(-ratings_BI, axis=1, kind="stable")[:, :top]
        ratings_BT = self.corpus.metadata.clip(np.take_along_axis(ratings_BI, best_BT, axis=1))
        return Lists(best_BT * np.take_along_axis(allowed_BI, best_BT, axis=1), ratings_BT)
