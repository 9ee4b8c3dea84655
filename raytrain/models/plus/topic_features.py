"""What the topics of the reviews say about their ratings.

An owner's profile is the mean of its reviews' topics. A leaning is a rating less the partner's bias.

Shapes: N ratings, B pairs, O owners (users, or items), R reviews, K topics.
"""

import numpy as np
from numpy import ndarray

from raytrain.models.plus.rating_graph import Adjacency

# The strengths with which means over a history are shrunk.
PROFILE, BIAS, AFFINITY = 3, 4, 5
RIDGE = 0.5


def topic_profiles(side: Adjacency, review_N: ndarray, topics_RK: ndarray) -> ndarray:
    shares_N = 1 / (side.size_O[side.owner_N] + PROFILE)
    return side._replace(partner_N=review_N).matrix(shares_N.astype(np.float32), len(topics_RK)) @ topics_RK


class TopicFeatures:
    """Of the users, or of the items. Only `public` histories tell of other owners."""

    def __init__(
        self,
        own: Adjacency,
        public: Adjacency,
        leaning_N: ndarray,
        profiles_OK: ndarray,
        partners_OK: ndarray,
    ) -> None:
        self.expected_bias_O = _expected_biases(public, profiles_OK, leaning_N)
        self.partners_OK = partners_OK / np.linalg.norm(partners_OK, axis=1, keepdims=True).clip(min=1e-9)
        shares_N = leaning_N / (own.size_O[own.owner_N] + AFFINITY)
        self.affinity_OK = own.matrix(shares_N.astype(np.float32), len(partners_OK)) @ self.partners_OK

    def of(self, owner_B: ndarray, partner_B: ndarray) -> dict[str, ndarray]:
        """The bias that the owner's profile suggests, and how the owner leans to partners like this one."""
        affinity_B = np.vecdot(self.affinity_OK[owner_B], self.partners_OK[partner_B])
        return {"topic_bias": self.expected_bias_O[owner_B], "topic_affinity": affinity_B}


def _expected_biases(side: Adjacency, profiles_OK: ndarray, leaning_N: ndarray) -> ndarray:
    """A ridge regression of the owners' mean leanings on their profiles. Longer histories count for more."""
    weights_O1, weighted_O1 = (side.mean(v[:, None], BIAS) for v in (np.ones_like(leaning_N), leaning_N))
    gram_KK = profiles_OK.T @ (profiles_OK * weights_O1.astype(np.float32))
    ridge_KK = RIDGE * np.eye(len(gram_KK))
    return profiles_OK @ np.linalg.solve(gram_KK + ridge_KK, profiles_OK.T @ weighted_O1[:, 0])
