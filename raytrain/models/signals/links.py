"""Sparse links from each item to those that are chosen with it, after it and before it.

Shapes: U users, I items, H rows, P pairs of rows, F factors.
"""

import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array

from raytrain.data.choices import Choices
from raytrain.ops import products
from raytrain.ops.products import nearest, pruned, scaled

NEIGHBOURS = 100  # of an item, in each kind of link
TWO_HOP_NEIGHBOURS = 40
RIDGE = 10  # times the root of an item's count
FACTORS = 128
FURTHEST_ROWS, SESSION_DAYS = 20, 30


def co_occurrence_links(choices: Choices, counts_I: ndarray) -> dict[str, csr_array]:
    """A cosine in which busy users count for less, and EASE's weights among each item's neighbours."""
    chosen_UI, counts_I = choices.matrix(), counts_I.clip(min=1)
    chosen_IU, lengths_U = chosen_UI.T.tocsr(), choices.lengths_B.clip(min=1)
    cosine = nearest(
        scaled(chosen_IU, counts_I**-0.5, lengths_U**-0.5),
        scaled(chosen_UI, 1, counts_I**-0.3),
        2 * NEIGHBOURS,
    )
    gram = nearest(chosen_IU, scaled(chosen_UI, 1, counts_I**-0.5), 2 * NEIGHBOURS)
    neighbours, gram = (scaled(matrix, 1, counts_I**0.5) for matrix in (pruned(gram, NEIGHBOURS), gram))
    ridge = products.neighbour_ridge(gram, neighbours, counts_I + RIDGE * counts_I**0.5)
    return {"cosine": cosine, "ridge": ridge.T.tocsr()}


def sequence_links(choices: Choices, days_H: ndarray, counts_I: ndarray) -> dict[str, csr_array]:
    """Two rows of one user add more, the fewer rows and days lie between them."""
    item_H, recency_H = choices.rows.item, choices.recency_H
    shape: tuple[int, int] = choices.items, choices.items
    weight_H, counts_I = choices.lengths_H**-0.3, counts_I.clip(min=1)
    following: csr_array = csr_array(shape).astype(np.float32)
    for rows in range(1, FURTHEST_ROWS + 1):
        earlier_P = np.flatnonzero(recency_H >= rows)
        closeness_P = 0.25 + 0.75 * np.exp((days_H[earlier_P] - days_H[earlier_P - rows]) / SESSION_DAYS)
        weights_P = (rows**-0.7 * closeness_P * weight_H[earlier_P]).astype(np.float32)
        following = following + csr_array((weights_P, (item_H[earlier_P], item_H[earlier_P - rows])), shape)
    return {
        name: pruned(scaled(links, counts_I**-0.6, counts_I**-0.25), 2 * NEIGHBOURS)
        for name, links in {"forwards": following, "backwards": following.T.tocsr()}.items()
    }


def two_hops(links: csr_array) -> csr_array:
    step = pruned(links, TWO_HOP_NEIGHBOURS)
    step = scaled(step, step.sum(1).clip(min=1e-9) ** -0.5)
    return nearest(step, step, 2 * NEIGHBOURS)


def item_factors(links: csr_array, counts_I: ndarray) -> ndarray:
    """[I, F], which relate items that no link joins."""
    counts_I = counts_I.clip(min=1)
    loops = scaled(products.identity(len(counts_I)), 0.3 * (np.diff(links.indptr) > 0))
    factors = min(FACTORS, max(len(counts_I) // 4, 1))
    return products.column_factors(scaled(links, counts_I**0.2, counts_I**-0.15) + loops, factors)
