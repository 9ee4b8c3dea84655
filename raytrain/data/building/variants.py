"""Variants of one product, found from ratings alone: items that share nearly all their rows.

Shapes: N rows, I items, K distinct keys of a row, P pairs of items.
"""

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from raytrain.data.blocks import in_threads
from raytrain.data.corpus import pair_keys

SHARED = 0.8  # of the rows of each of two variants
# Rows enough to rule out chance: with the same user, rating and time, or the same user and varied ratings.
FEWEST_TIMED, FEWEST_UNTIMED = 2, 3
BANDS = 16  # of two MinHash values each; two variants then meet in none with a chance of 1 in 15,000


def product_families(table: pd.DataFrame) -> ndarray:
    """For each item, a number that all its variants have."""
    item_N, (level_N, levels) = table["item"].cat.codes.to_numpy(), table["rating"].factorize(sort=True)
    key_N = _ranks(table["user"].cat.codes.to_numpy(np.int64) * len(levels) + level_N)
    first_P, second_P = pairs_2P = _candidates(_matrix(np.ones(len(table), bool), item_N, key_N))
    sizes_I = np.bincount(item_N)
    needed_P = SHARED * np.maximum(sizes_I[first_P], sizes_I[second_P])
    # From here on, the rows are only those of the candidates.
    kept_N = np.isin(item_N, pairs_2P, kind="table")
    item_N, key_N = item_N[kept_N], key_N[kept_N]
    rating_N, time_N = (table[column].to_numpy()[kept_N] for column in ("rating", "time"))
    if not len(item_N):
        return np.arange(len(sizes_I))

    def shared(rows: sparse.csr_array, other_rows: sparse.csr_array) -> ndarray:
        return rows[first_P].multiply(other_rows[second_P]).sum(1)

    rows_IK, ratings_IK = _matrix(np.ones(len(item_N)), item_N, key_N), _matrix(rating_N, item_N, key_N)
    count_P = shared(rows_IK, rows_IK)
    varied_P = shared(ratings_IK, ratings_IK) * count_P - shared(ratings_IK, rows_IK) ** 2 > 1e-6
    timed_IK = _matrix(1.0 - np.isnan(time_N), item_N, _ranks(pair_keys(key_N, _ranks(time_N))))
    timed_P = shared(timed_IK, timed_IK)
    variants_P = (timed_P >= needed_P.clip(min=FEWEST_TIMED)) | (
        varied_P & (count_P >= needed_P.clip(min=FEWEST_UNTIMED))
    )
    return linked_groups(first_P[variants_P], second_P[variants_P], len(sizes_I))


def _ranks(values_N: ndarray) -> ndarray:
    return np.unique(values_N, return_inverse=True)[1].astype(np.int32)


def _matrix(values_N: ndarray, item_N: ndarray, key_N: ndarray) -> sparse.csr_array:
    return sparse.csr_array((values_N, (item_N, key_N)))


def linked_groups(first_P: ndarray, second_P: ndarray, count: int) -> ndarray:
    """For each of `count` things, a number that it shares with all those that a chain of pairs leads to."""
    links = sparse.coo_array((np.ones(len(first_P)), (first_P, second_P)), (count, count))
    return connected_components(links, directed=False)[1]


def _candidates(rows_IK: sparse.csr_array) -> ndarray:
    """Pairs [2, P] that may be alike. MinHash finds them in linear time."""
    rng, items = np.random.default_rng(0), np.flatnonzero(np.diff(rows_IK.indptr) >= FEWEST_TIMED)

    def band(hashes_2K: ndarray) -> ndarray:
        low, high = (np.minimum.reduceat(h[rows_IK.indices], rows_IK.indptr[:-1])[items] for h in hashes_2K)
        order = (signatures := pair_keys(low, high)).argsort(kind="stable")
        same = np.flatnonzero(np.diff(signatures[order]) == 0)
        return items[order[np.stack([same, same + 1])]]

    hashes = (rng.integers(2**31, size=(2, rows_IK.shape[1]), dtype=np.int32) for _ in range(BANDS))
    return np.unique(np.hstack(list(in_threads(band, hashes))), axis=1)
