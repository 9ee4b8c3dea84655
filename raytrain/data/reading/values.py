"""Cells as ratings, times and splits, or an error that names the row."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from raytrain.data.reading.dates import seconds_of
from raytrain.data.sources.shards import SPLIT_NAMES
from raytrain.messages import InputError, counted
from raytrain.settings import ReadOptions

WHOLE_FLOAT = r"(-?\d+)\.0+"  # how pandas writes a whole number in a column that has a gap
BLANK_USER = "(blank)"
_TRUTHS = {"true": "1", "false": "0"}
_EXPECTED = {
    "rating": "a number",
    "time": "a number or a date like 2014-02-28, in one form for all rows. Or give --column time=",
    "split": "train, valid or test",
}


def as_text(cells: pd.Series) -> pd.Series:
    """Without spaces around it. 7.0, which is what pandas makes of a 7 beside a gap, is 7 again."""
    text = cells.astype("str").str.strip()
    return (text.str.removesuffix(".0") if pd.api.types.is_float_dtype(cells) else text).where(text != "")


def as_whole(ids: pd.Series) -> pd.Series:
    """With "7.0" as "7"."""
    return ids.str.replace(f"^{WHOLE_FLOAT}$", r"\1", regex=True)


def trimmed(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({role: as_text(table[role]) for role in table.columns})


def bad_rows(
    name: str, first: str, bad: int, good: int, skip: bool | None, note: Callable[[str], None], role: str = ""
) -> None:
    """`skip` is None where no row may be left out. `role` is the column at fault, if one is."""
    if not good and bad > 1:
        fix = f"Name the right column with --column {role}=NAME." if role else "Does the header fit the rows?"
        raise InputError(f"{name}, {first} (all {bad:,} rows are bad). {fix}")
    if not skip:
        fix = " Mend them, or leave them out with --skip-bad-rows." if skip is not None and good else ""
        raise InputError(f"{name}, {first} ({counted(bad, 'bad row')} in all).{fix}")
    note(f"{counted(bad, 'bad row is', 'bad rows are')} skipped. The first is {Path(name).name}, {first}.")


def parsed(
    name: str, table: pd.DataFrame, required: Sequence[str], reading: ReadOptions, note: Callable[[str], None]
) -> pd.DataFrame:
    """`table` has a text column for each role, and the file's row numbers as its index."""
    rows, table, values = len(table), table.dropna(how="all"), {}
    if empty := rows - len(table):
        note(f"{counted(empty, 'empty row')} of {Path(name).name} left out.")
    if "" in reading.anonymous:
        table = table.fillna({"user": BLANK_USER})
    if "rating" in table:
        values["rating"] = _numbers(
            table.rating, lambda cell: cell.str.lower().replace(_TRUTHS).str.replace(",", ".")
        )
    if "time" in table:
        values["time"] = _times(name, table.time)
    if "split" in table:
        values["split"] = table.split.str.lower().map(SPLIT_NAMES).astype("str")
    faults = pd.DataFrame({role: table[role].isna() for role in table if role in (*required, "split")})
    for role, value in values.items():
        faults[role] = faults.get(role, False) | (value.isna() & table[role].notna())
    bad = faults.any(axis=1)
    if bad.any():
        row = table.index[int(bad.argmax())]
        role = faults.columns[int(faults.loc[row].argmax())]
        cell = table[role][row]
        fault = f"no {role}" if pd.isna(cell) else f"the {role} {cell[:40]!r} is not {_EXPECTED[role]}"
        bad_rows(name, f"data row {row}: {fault}", bad.sum(), (~bad).sum(), reading.skip_bad_rows, note, role)
    return table.assign(**values)[~bad]


def _numbers(cells: pd.Series, spelled: Callable[[pd.Series], pd.Series] = lambda cell: cell) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    numbers = pd.to_numeric(spelled(pd.Series(distinct)), errors="coerce").to_numpy(float)
    return pd.Series(np.append(numbers, np.nan)[codes], cells.index).where(np.isfinite)


def _times(name: str, cells: pd.Series) -> pd.Series:
    """In seconds."""
    numbers = _numbers(cells)
    if 2 * numbers.count() >= cells.count() and not numbers.dropna().between(19e6, 21e6).all():  # 20140228
        for _ in range(3):  # from nanoseconds, microseconds or milliseconds
            numbers = numbers.where(numbers < 1e11, numbers / 1000)
        return numbers
    return seconds_of(name, cells)
