"""Variants of one product, found from ratings alone: items that share nearly all their rows.

Shapes: N rows, I items, K distinct keys of a row, P pairs of items.
"""

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from raytrain.data.corpus import pair_keys

SHARED = 0.8  # of the rows of each of two variants
# Rows enough to rule out chance: with the same user, rating and time, or the same user and varied ratings.
FEWEST_TIMED, FEWEST_UNTIMED = 2, 3
BANDS = 16  # of two MinHash values each; two variants then meet in none with a chance of 1 in 15,000


def product_families(table: pd.DataFrame) -> ndarray:
    """For each row, a number that the rows of all its item's variants have."""
    item_N, rating_N = table["item"].factorize(sort=True)[0], table["rating"].to_numpy()
    key_N = table.groupby(["user", "rating"]).ngroup().to_numpy()
    rows_IK = sparse.csr_array((np.ones(len(table)), (item_N, key_N)))
    first_P, second_P = _candidates(rows_IK)
    sizes_I = np.bincount(item_N)
    needed_P = SHARED * np.maximum(sizes_I[first_P], sizes_I[second_P])

    def shared(rows: sparse.csr_array, other_rows: sparse.csr_array) -> ndarray:
        return rows[first_P].multiply(other_rows[second_P]).sum(1)

    ratings_IK = sparse.csr_array((rating_N, (item_N, key_N)))
    count_P = shared(rows_IK, rows_IK)
    varied_P = shared(ratings_IK, ratings_IK) * count_P - shared(ratings_IK, rows_IK) ** 2 > 1e-6
    timed_key_N = table["time"].groupby([key_N, table["time"]], dropna=False).ngroup().to_numpy()
    timed_IK = sparse.csr_array((table["time"].notna().to_numpy(float), (item_N, timed_key_N)))
    timed_P = shared(timed_IK, timed_IK)
    variants_P = (timed_P >= needed_P.clip(min=FEWEST_TIMED)) | (
        varied_P & (count_P >= needed_P.clip(min=FEWEST_UNTIMED))
    )
    return linked_groups(first_P[variants_P], second_P[variants_P], len(sizes_I))[item_N]


def linked_groups(first_P: ndarray, second_P: ndarray, count: int) -> ndarray:
    """For each of `count` things, a number that it shares with all those that a chain of pairs leads to."""
    links = sparse.coo_array((np.ones(len(first_P)), (first_P, second_P)), (count, count))
    return connected_components(links, directed=False)[1]


def _candidates(rows_IK: sparse.csr_array) -> ndarray:
    """Pairs [2, P] that may be alike. MinHash finds them in linear time."""
    rng, items, pairs = np.random.default_rng(0), np.flatnonzero(np.diff(rows_IK.indptr) >= FEWEST_TIMED), []
    for _ in range(BANDS):
        hashes_2K = rng.integers(2**31, size=(2, rows_IK.shape[1]), dtype=np.int32)
        low, high = (np.minimum.reduceat(h[rows_IK.indices], rows_IK.indptr[:-1])[items] for h in hashes_2K)
        order = (signatures := pair_keys(low, high)).argsort(kind="stable")
        same = np.flatnonzero(np.diff(signatures[order]) == 0)
        pairs.append(items[order[np.stack([same, same + 1])]])
    return np.unique(np.hstack(pairs), axis=1)
