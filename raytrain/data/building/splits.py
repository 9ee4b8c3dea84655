"""Which rows are for training, validation and test."""

import numpy as np
import pandas as pd

from raytrain.data.building.repeats import seeded_hash
from raytrain.data.corpus import SPLITS
from raytrain.messages import InputError
from raytrain.settings import CorpusSettings

TRAIN, VALID, TEST = range(3)


def split_rows(name: str, table: pd.DataFrame, review: np.ndarray, settings: CorpusSettings) -> np.ndarray:
    """The split of each row of a table in seeded order. Rows with the same `review` stay together."""
    if "split" in table:
        if settings.split:
            raise InputError(f"{name} has a split column. Drop --split, or ignore it with --column split=")
        split = pd.Index(SPLITS).get_indexer(pd.Index(table.split))
    elif settings.split == "last":
        split = _last(name, table, review)
    elif settings.split == "users":
        split = _by_group(seeded_hash(table[["user"]], settings.split_seed), weigh_rows=False)
    else:
        # Hashed again, since a group's first position is early in proportion to its size.
        split = _by_group(pd.util.hash_array(review), weigh_rows=True)
    for part, rows in zip(SPLITS, np.bincount(split, minlength=3), strict=True):
        if not rows:
            fix = "Give it some in the split column." if "split" in table else "More data is needed."
            raise InputError(f"{name}: its {len(table):,} rows leave none for the {part} split. {fix}")
    return split.astype(np.int8)


def _by_group(keys: np.ndarray, weigh_rows: bool) -> np.ndarray:
    """80/10/10 of the rows, or of the groups, taking whole groups in the order of their keys."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    weights = sizes if weigh_rows else np.ones_like(sizes)
    before, total = weights.cumsum() - weights, weights.sum()
    return np.digitize(before, [total * 8 // 10, total * 9 // 10])[group]


def _last(name: str, table: pd.DataFrame, review: np.ndarray) -> np.ndarray:
    if table.time.isna().all():
        raise InputError(f"{name}: the last split needs times. Name their column with --column time=NAME.")
    reviews = table.loc[np.unique(review), ["user", "time"]]
    by_user = reviews.sort_values("time", ascending=False, kind="stable").groupby("user")
    from_end = by_user.cumcount().where(by_user.time.transform("size") >= 3, 2)
    return (TEST - from_end.clip(upper=2)).loc[review].to_numpy()
