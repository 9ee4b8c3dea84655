"""Rows that repeat one another: the same pair rated again, or one review under several items."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.building.variants import linked_groups, product_families

SHORT_TEXT = 20  # characters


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
    """For each row, the position of the first row that is a copy of the same review."""
    if table.empty:
        return np.arange(0)
    short = table.text.str.len() < SHORT_TEXT  # a stock text such as "N/A" says too little alone
    wording = table.text.fillna(table.summary).mask(short, table.summary.fillna("") + table.text)
    rows = table[["user", "item", "rating"]].assign(
        author=table.get("author", table.user), wording=wording, position=np.arange(len(table))
    )
    links = pd.concat([_same_wording(rows), *_under_variants(rows.assign(family=product_families(table)))])
    groups = linked_groups(links.index.to_numpy(), links.to_numpy(), len(table))
    return rows.position.groupby(groups).transform("min").to_numpy()


def _same_wording(rows: pd.DataFrame) -> pd.Series:
    """Links each row to the first with its author and wording."""
    # Only texts of one author and one length can be equal, so the others need not be hashed.
    alike = rows.assign(size=rows.wording.str.len()).duplicated(["author", "size"], keep=False)
    rows = rows[alike & rows.wording.str.contains(r"[^-.?! ]")]
    return rows.groupby(["author", "wording"]).position.transform("min")


def _under_variants(rows: pd.DataFrame) -> list[pd.Series]:
    """Links a user's rows under one product's variants, if they have the same letters or one has none."""
    rows = rows[rows.groupby("family")["item"].transform("nunique") > 1]
    rows = rows.assign(letters=_letters(rows.wording.fillna("")))
    same_rating = rows.sort_values("letters", ascending=False).groupby(["user", "family", "rating"]).position
    return [
        rows.groupby(["user", "family", "rating", "letters"]).position.transform("min"),
        same_rating.transform("first")[rows.letters == ""],
    ]


def _letters(texts: pd.Series) -> pd.Series:
    """In lower case, and without spaces or punctuation."""
    letters = pc.replace_substring_regex(pc.utf8_lower(pa.array(texts)), r"[\pP\pZ\pC]+", "")
    return letters.to_pandas().set_axis(texts.index)
