"""History statistics that never depend on the pair's own rating or review.

Taking a rating out of its user's and its item's sums is not enough: it also moves their partners' biases,
and comes back through those. So the ratings are dealt into folds, and a rated pair's statistics are made
afresh from the other folds. Any other pair's are made from all the ratings.

Shapes: N ratings, B pairs, X statistics.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy import ndarray

from raytrain.data.corpus import Corpus, Rows, pair_keys
from raytrain.models.plus.statistics import STATISTICS, Statistics
from raytrain.models.plus.topics import Topics

FOLDS = 10


def deal(rows: Rows) -> ndarray:
    """Each row's fold. A user's reviews go round the folds in turn; the rows of one review stay together."""
    position_N = np.arange(rows.size)
    review_N = np.where(rows.review > 0, rows.review, -1 - position_N)
    _, first, copy_of_N = np.unique(review_N, return_index=True, return_inverse=True)
    turn = np.empty(len(first), int)
    turn[np.lexsort([first, rows.user[first]])] = np.arange(len(first))
    return turn[copy_of_N] % FOLDS


class LeftOutStatistics:
    """The statistics of any pairs, worked out from the corpus when first asked for."""

    def __init__(self, corpus: Corpus, topics: Topics) -> None:
        # The users split scores a held-out user from their other ratings; nothing else reads held-out rows.
        held_out = [corpus.valid, corpus.test] if corpus.facts.settings.split == "users" else []
        self.corpus, self.rows, self.topics = corpus, corpus.readable_rows(), topics
        self.public_N = np.arange(self.rows.size) < corpus.train.size
        # Held-out rows have folds of their own, so that they are scored from all the training rows.
        self.fold_N = np.concatenate([deal(corpus.train), *(FOLDS + deal(part) for part in held_out)])
        self.pairs = pd.Index(pair_keys(self.rows.user, self.rows.item))
        self.made: set[int] = set()
        self.left_out_NX = np.empty((self.rows.size, STATISTICS), np.float32)

    def __call__(self, rows: Rows) -> ndarray:
        position_B = self.pairs.get_indexer(pd.Index(pair_keys(rows.user, rows.item)))
        rated_B = position_B >= 0
        for fold in set(np.unique(self.fold_N[position_B[rated_B]])) - self.made:
            self._leave_out(fold)
        statistics_BX = self.left_out_NX[position_B]
        if not rated_B.all():
            statistics_BX[~rated_B] = self._whole.of(rows.user[~rated_B], rows.item[~rated_B])
        return statistics_BX

    def _leave_out(self, fold: int) -> None:
        hidden_N = self.fold_N == fold
        others = self._from(~hidden_N)
        self.left_out_NX[hidden_N] = others.of(self.rows.user[hidden_N], self.rows.item[hidden_N])
        self.made.add(fold)

    @cached_property
    def _whole(self) -> Statistics:
        return self._from(slice(None))

    @cached_property
    def _review_topics(self) -> ndarray:
        return self.topics.of_reviews()

    def _from(self, kept: ndarray | slice) -> Statistics:
        return Statistics(self.corpus, self.rows.take(kept), self.public_N[kept], self._review_topics)
