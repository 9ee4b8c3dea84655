"""Variants of one product, found from ratings alone: items that share nearly all their rows.

Shapes: N rows, I items, K distinct keys of a row, P pairs of items.
"""

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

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

    def shared(values_N: ndarray, keys_N: ndarray) -> ndarray:
        rows = sparse.csr_array((values_N, (item_N, keys_N)))
        return rows[first_P].multiply(rows_IK[second_P] if keys_N is key_N else rows[second_P]).sum(1)

    count_P = shared(np.ones(len(table)), key_N)
    varied_P = shared(rating_N**2, key_N) * count_P - shared(rating_N, key_N) ** 2 > 1e-6
    timed_key_N = pd.DataFrame({"key": key_N, "time": table["time"].array}).groupby(
        ["key", "time"], dropna=False
    )
    timed_P = shared(table["time"].notna().to_numpy(float), timed_key_N.ngroup().to_numpy())
    variants_P = (timed_P >= needed_P.clip(min=FEWEST_TIMED)) | (
        varied_P & (count_P >= needed_P.clip(min=FEWEST_UNTIMED))
    )
    links = np.ones(variants_P.sum()), (first_P[variants_P], second_P[variants_P])
    return connected_components(sparse.coo_array(links, (len(sizes_I),) * 2), directed=False)[1][item_N]


def _candidates(rows_IK: sparse.csr_array) -> ndarray:
    """Pairs [2, P] that may be alike. MinHash finds them in linear time."""
    rng, items, pairs = np.random.default_rng(0), np.flatnonzero(np.diff(rows_IK.indptr) >= FEWEST_TIMED), []
    for _ in range(BANDS):
        hashes_2K = rng.integers(2**31, size=(2, rows_IK.shape[1]), dtype=np.int32)
        low, high = (np.minimum.reduceat(h[rows_IK.indices], rows_IK.indptr[:-1])[items] for h in hashes_2K)
        order = (signatures := low.astype(np.int64) << 32 | high).argsort(kind="stable")
        same = np.flatnonzero(np.diff(signatures[order]) == 0)
        pairs.append(items[order[np.stack([same, same + 1])]])
    return np.unique(np.hstack(pairs), axis=1)
