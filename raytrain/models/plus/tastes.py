"""What the topics of the reviews say about their ratings.

An owner's profile is the mean of its reviews' topics. A leaning is a rating less the partner's bias.

Shapes: N ratings, B pairs, O owners (users, or items), R reviews, K topics.
"""

import numpy as np
from numpy import ndarray

from raytrain.models.plus.sides import Side

# The strengths with which means over a history are shrunk.
PROFILE, BIAS, TASTE = 3, 4, 5
RIDGE = 0.5


def topic_profiles(side: Side, review_N: ndarray, topics_RK: ndarray) -> ndarray:
    shares_N = 1 / (side.size_O[side.owner_N] + PROFILE)
    return side._replace(partner_N=review_N).matrix(shares_N.astype(np.float32), len(topics_RK)) @ topics_RK


class Tastes:
    """Each list has the users' entry and then the items'. Only `public` histories tell of other owners."""

    def __init__(
        self, sides: list[Side], public: list[Side], profiles: list[ndarray], leanings: list[ndarray]
    ) -> None:
        self.expected = list(map(_expected_biases, public, profiles, leanings))
        self.directions = [p / np.linalg.norm(p, axis=1, keepdims=True).clip(min=1e-9) for p in profiles]
        self.tastes = []
        for side, leaning_N, partners_OK in zip(sides, leanings, reversed(self.directions), strict=True):
            shares_N = leaning_N / (side.size_O[side.owner_N] + TASTE)
            self.tastes.append(side.matrix(shares_N.astype(np.float32), len(partners_OK)) @ partners_OK)

    def of(self, pair: tuple[ndarray, ndarray]) -> ndarray:
        """For each side: the bias that its profile suggests, and how it leans to partners like this one."""
        columns = []
        for s, other in ((0, 1), (1, 0)):
            leaning_B = np.vecdot(self.tastes[s][pair[s]], self.directions[other][pair[other]])
            columns += [self.expected[s][pair[s]], leaning_B]
        return np.column_stack(columns)


def _expected_biases(side: Side, profiles_OK: ndarray, leaning_N: ndarray) -> ndarray:
    """A ridge regression of the owners' mean leanings on their profiles. Longer histories count for more."""
    weights_O1, weighted_O1 = (side.mean(v[:, None], BIAS) for v in (np.ones_like(leaning_N), leaning_N))
    gram_KK = profiles_OK.T @ (profiles_OK * weights_O1.astype(np.float32))
    ridge_KK = RIDGE * np.eye(len(gram_KK))
    return profiles_OK @ np.linalg.solve(gram_KK + ridge_KK, profiles_OK.T @ weighted_O1[:, 0])
