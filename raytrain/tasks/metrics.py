"""The metrics of both tasks, and the interval of a difference between two models.

Shapes: N rows, U users, T ranks, best first.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import stdtrit


class Difference(NamedTuple):
    """A mean difference with its 95% interval. It has no interval when one user has all the rows."""

    mean: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def squared_errors(predictions_N: ndarray, ratings_N: ndarray) -> ndarray:
    return np.square(predictions_N - ratings_N)


def absolute_errors(predictions_N: ndarray, ratings_N: ndarray) -> ndarray:
    return np.abs(predictions_N - ratings_N)


def hit_rate(hits_UT: ndarray) -> ndarray:
    return hits_UT.any(1).astype(float)


def recall(hits_UT: ndarray, relevant_U: ndarray) -> ndarray:
    """`relevant_U` counts each user's relevant items."""
    return hits_UT.sum(1) / relevant_U


def ndcg(hits_UT: ndarray, relevant_U: ndarray) -> ndarray:
    """The discounted gain of each list, over that of a list with the relevant items first."""
    gains_T = 1 / np.log2(np.arange(hits_UT.shape[1]) + 2)
    return hits_UT @ gains_T / gains_T.cumsum()[np.minimum(relevant_U, len(gains_T)) - 1]


def coverage(listed: ndarray, catalogue: int) -> float:
    """The share of the catalogue's items that are among the listed ones."""
    return len(set(listed.tolist())) / catalogue


def paired_interval(differences_N: ndarray, users_N: ndarray) -> Difference:
    """One user's rows go together, so users, not rows, count as the independent draws."""
    mean = float(differences_N.mean())
    totals = np.bincount(np.unique(users_N, return_inverse=True)[1], differences_N - mean)
    draws = len(totals)
    if draws < 2:
        return Difference(mean, None, None)
    error = np.sqrt((totals**2).sum() * draws / (draws - 1)) / len(differences_N)
    margin = float(stdtrit(draws - 1, 0.975) * error)
    return Difference(mean, mean - margin, mean + margin)
