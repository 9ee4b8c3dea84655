"""The one way to a saved model's outputs. It is built at load, and no request changes it.

Shapes: B users or pairs, U users, I items, T ranks.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy import ndarray
from scipy import sparse

from raytrain.data.corpus import Corpus, Rows
from raytrain.data.index import CorpusIndex
from raytrain.messages import InputError
from raytrain.models.base import Model, Precomputed, RankingModel, RatingModel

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
        if model.reads_histories:
            histories = corpus.all_rows() if isinstance(model, RankingModel) else corpus.readable_rows()
            known_U[histories.user] = known_I[corpus.train.item] = True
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

    def rows(self, pairs: pd.DataFrame) -> Rows:
        return self.index.rows(pairs["user"], pairs["item"])

    def rank(self, user_B: ndarray, history_BI: sparse.csr_array, top: int) -> tuple[ndarray, ndarray]:
        """The best items [B, T] outside each history, and their scores. A short list ends in zeros."""
        if isinstance(self.model, RankingModel):
            return self.model.rank(user_B, history_BI, top, self.precomputed)
        items = history_BI.shape[1]
        top, step = min(top, items), max(1, _PAIRS_AT_ONCE // items)
        items_BT, ratings_BT = np.zeros((len(user_B), top), np.int64), np.zeros((len(user_B), top))
        for block in (slice(start, start + step) for start in range(0, len(user_B), step)):
            allowed_BI = history_BI[block].toarray() == 0
            allowed_BI[:, 0] = False
            user, item = allowed_BI.nonzero()
            ratings_BI, pairs = np.full(allowed_BI.shape, -np.inf), Rows.unrated(user_B[block][user], item)
            # Unclipped, or the best items would tie at the top of the scale.
            ratings_BI[user, item] = self.rating_model.predict(pairs, self.precomputed, clip=False)
            best_BT = np.argsort(-ratings_BI, axis=1, kind="stable")[:, :top]
            items_BT[block] = best_BT * np.take_along_axis(allowed_BI, best_BT, axis=1)
            ratings_BT[block] = self.corpus.metadata.clip(np.take_along_axis(ratings_BI, best_BT, axis=1))
        return items_BT, ratings_BT
