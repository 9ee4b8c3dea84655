"""Rows that repeat one another: the same pair rated again, or one review under several items."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.blocks import in_threads
from raytrain.data.building.texts import TextBlocks, wording
from raytrain.data.building.variants import linked_groups, product_families
from raytrain.data.corpus import pair_keys


def seeded_hash(columns: pd.DataFrame, seed: int) -> np.ndarray:
    """A number for each row that depends on its values and the seed alone."""
    return pd.util.hash_pandas_object(columns, index=False, hash_key=f"{seed:016d}").to_numpy()


def latest_of_each_pair(table: pd.DataFrame, texts: TextBlocks, seed: int) -> pd.DataFrame:
    """One row for each (user, item), in an order that does not depend on the file's, and with a time."""
    pair, table = ["user", "item"], table.reset_index(drop=True)
    table["time"] = table["time"].astype(float) if "time" in table else np.nan
    order, is_repeated = _sorted_with_repeats(seeded_hash(table[pair], seed))
    repeated = table.iloc[order[is_repeated]]
    ids = repeated.filter([*pair, "split"]).astype("str")
    # The split settles a tie first, so that held-out text cannot decide whether a training row stays.
    ranked = repeated.assign(
        by_split=seeded_hash(ids, seed),
        by_content=texts.hashes(
            repeated, lambda rows: seeded_hash(rows[[*pair, "rating", "text", "summary"]], seed)
        ),
    ).sort_values(["time", "by_split", "by_content"], na_position="first")
    kept = np.ones(len(table), bool)
    kept[ranked.index[ranked.duplicated(pair, keep="last")]] = False
    order = order[kept[order]]
    columns = in_threads(lambda values: values.take(order), [table[name].array for name in table])
    return pd.DataFrame(dict(zip(table, columns, strict=True)), copy=False)


def same_review(table: pd.DataFrame, texts: TextBlocks) -> np.ndarray:
    """For each row, the number of the first row that is a copy of the same review."""
    first_copy = np.arange(len(table))
    if table.empty:
        return first_copy
    links = pd.concat(in_threads(lambda find: find(table, texts), [_under_variants, _same_wording]))
    linked, ends = np.unique([links.index, links], return_inverse=True)
    groups = linked_groups(ends.flat[: len(links)], ends.flat[len(links) :], len(linked))
    first_copy[linked] = pd.Series(linked).groupby(groups).transform("min")
    return first_copy


def _sorted_with_repeats(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts the keys, and whether each key in that order has an equal."""
    order, is_repeated = keys.argsort(), np.zeros(len(keys), bool)
    as_next = np.flatnonzero(np.diff(keys[order]) == 0)
    is_repeated[as_next] = is_repeated[as_next + 1] = True
    return order, is_repeated


def _same_wording(table: pd.DataFrame, texts: TextBlocks) -> pd.Series:
    """Links each row to the first with its author and wording."""
    author, length = table.get("author", table.user).cat.codes.to_numpy(), table.length.to_numpy()
    # Only texts of one author and one length can be equal, so the others need not be read.
    worded = np.flatnonzero(length >= 0)
    order, is_repeated = _sorted_with_repeats(pair_keys(author[worded], length[worded]))
    rows = table[["position"]].iloc[alike := worded[order[is_repeated]]]
    rows = rows.assign(author=author[alike], wording=texts.hashes(rows, _wording_hashes), row=alike)
    return rows[rows.wording != 0].groupby(["author", "wording"]).row.transform("min")


def _under_variants(table: pd.DataFrame, texts: TextBlocks) -> pd.Series:
    """Links a user's rows under one product's variants, if they have the same letters or one has none."""
    family_of_item, item = product_families(table), table["item"].cat.codes.to_numpy()
    row = np.flatnonzero((np.bincount(family_of_item)[family_of_item] > 1)[item])
    rows = table[["user", "rating", "position"]].iloc[row].assign(family=family_of_item[item[row]], row=row)
    rows = rows[rows.duplicated(alike := ["user", "family", "rating"], keep=False)]
    rows = rows.assign(letters=texts.hashes(rows, _letter_hashes))
    same_rating = rows.sort_values("letters", ascending=False, kind="stable").groupby(alike).row
    same_letters = rows.groupby([*alike, "letters"]).row
    return pd.concat([same_letters.transform("min"), same_rating.transform("first")[rows.letters == 0]])


def _wording_hashes(rows: pd.DataFrame) -> np.ndarray:
    """0 for a wording that says nothing."""
    words = wording(rows)
    return _hashed(words) * words.str.contains(r"[^-.?! ]").to_numpy(bool)


def _letter_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Of the wording in lower case, without spaces or punctuation, and 0 if that leaves nothing."""
    lower = pc.utf8_lower(pa.array(wording(rows).fillna("")))
    letters = pc.replace_substring_regex(lower, r"[\pP\pZ\pC]+", "").to_pandas()
    return _hashed(letters) * (letters != "").to_numpy()


def _hashed(texts: pd.Series) -> np.ndarray:
    return pd.util.hash_array(texts.to_numpy(object), categorize=False)
