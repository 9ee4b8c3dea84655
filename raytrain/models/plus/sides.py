"""The ratings as the users' histories and as the items', and the biases that both sides explain.

Shapes: N ratings, O owners (users, or items), T targets.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

from raytrain.ops.neighbours import Links

SWEEPS = 8


class Side(NamedTuple):
    """The users' histories, or the items'."""

    owner_N: ndarray
    partner_N: ndarray
    history_ON: sparse.csr_array

    @classmethod
    def of(cls, owner_N: ndarray, partner_N: ndarray, counted_N: ndarray, owners: int) -> "Side":
        rows = np.flatnonzero(counted_N)
        history_ON = sparse.csr_array((np.ones(len(rows)), (owner_N[rows], rows)), (owners, len(owner_N)))
        return cls(owner_N, partner_N, history_ON)

    @property
    def size_O(self) -> ndarray:
        return np.diff(self.history_ON.indptr)

    def mean(self, values_NT: ndarray, strength: float) -> ndarray:
        """Each owner's mean, shrunk towards zero."""
        return self.history_ON @ values_NT / (self.size_O[:, None] + strength)

    def links(self, values_NT: ndarray) -> Links:
        rows = self.history_ON.indices
        return Links(self.history_ON.indptr.astype(np.int64), self.partner_N[rows], values_NT[rows])

    def matrix(self, values_N: ndarray, partners: int) -> sparse.csr_array:
        """The values, by owner and partner."""
        offsets, partner, values = self.links(values_N)
        return sparse.csr_array((values, partner, offsets), (len(self.size_O), partners))


def ridge_biases(
    sides: list[Side], targets_NT: ndarray, strengths_T: ndarray, weights_N: ndarray
) -> list[ndarray]:
    """The users' and the items' biases [O, T] for each target, each side solved in turn from the other."""
    biases = [np.zeros((len(side.size_O), len(strengths_T))) for side in sides]
    systems = []
    for side, other_OT in zip(sides, reversed(biases), strict=True):
        partners = side.matrix(weights_N, len(other_OT))
        totals_OT = side.history_ON @ (targets_NT * weights_N[:, None])
        systems.append((totals_OT, partners, partners.sum(1)[:, None] + strengths_T))
    for s in (1, 0) * SWEEPS:
        totals_OT, partners, sizes_OT = systems[s]
        biases[s] = (totals_OT - partners @ biases[1 - s]) / sizes_OT
    return biases
