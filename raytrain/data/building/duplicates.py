"""Rows that repeat one another: the same pair rated again, or one review under several items."""

import numpy as np
import pandas as pd

from raytrain.data.building.variants import product_families


def seeded_hash(columns: pd.DataFrame, seed: int) -> np.ndarray:
    """A number for each row that depends on its values and the seed alone."""
    return pd.util.hash_pandas_object(columns, index=False, hash_key=f"{seed:016d}").to_numpy()


def latest_of_each_pair(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One row for each (user, item), in an order that does not depend on the file's, with every column."""
    pair, optional = ["user", "item"], {"text": "str", "summary": "str", "time": "float"}
    table = table.reindex(columns=table.columns.union(list(optional))).astype(optional)
    repeated = table[table.duplicated(pair, keep=False)]
    # The split settles a tie first, so that held-out text cannot decide whether a training row stays.
    ranked = repeated.assign(
        by_split=seeded_hash(repeated.filter([*pair, "split"]), seed),
        by_content=seeded_hash(repeated[[*pair, "rating", "text", "summary"]], seed),
    ).sort_values(["time", "by_split", "by_content"], na_position="first")
    table = table.drop(ranked.index[ranked.duplicated(pair, keep="last")])
    return table.iloc[seeded_hash(table[pair], seed).argsort()].reset_index(drop=True)


def same_review(table: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the first row that is a copy of the same review.

    Copies have the same author and wording. Without words, they have the same user and rating, under
    variants of one product.
    """
    first, wording = np.arange(len(table)), table.text.fillna(table.summary)
    rows = table.assign(user=table.get("author", table.user), wording=wording, position=first)
    # Only texts of one author and one length can be equal, so the others need not be hashed.
    worded = rows[
        wording.notna() & rows.assign(size=wording.str.len()).duplicated(["user", "size"], keep=False)
    ]
    first[worded.position] = worded.groupby(["user", "wording"]).position.transform("min")
    if len(bare := table.assign(position=first)[wording.isna()]):
        bare = bare.assign(family=product_families(bare))
        bare = bare[bare.groupby("family")["item"].transform("nunique") > 1]
        first[bare.position] = bare.groupby(["user", "rating", "family"]).position.transform("min")
    return first
