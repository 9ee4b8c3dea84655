"""Cells as ratings, times and splits, or an error that names the row."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from raytrain.data.corpus import SPLITS
from raytrain.data.reading.dates import seconds_of
from raytrain.messages import InputError, counted

_EXPECTED = {
    "rating": "a number",
    "time": "a number or a date like 2014-02-28, in one form for all rows. Or give --column time=",
    "split": "train, valid or test",
}


def as_text(cells: pd.Series) -> pd.Series:
    """Without spaces around it. 7.0, which is what pandas makes of a 7 beside a gap, is 7 again."""
    text = cells.astype("str").str.strip()
    return (text.str.removesuffix(".0") if pd.api.types.is_float_dtype(cells) else text).where(text != "")


def trimmed(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({role: as_text(table[role]) for role in table.columns})


def bad_rows(
    name: str, first: str, count: int, required: Sequence[str], skip: bool, note: Callable[[str], None]
) -> None:
    if not skip:
        fix = " Mend them, or leave them out with --skip-bad-rows." * ("rating" in required)
        raise InputError(f"{name}, {first} ({counted(count, 'bad row')} in all).{fix}")
    note(f"{count:,} bad rows are skipped. The first is {first}.")


def parsed(
    name: str, table: pd.DataFrame, required: Sequence[str], skip: bool, note: Callable[[str], None]
) -> pd.DataFrame:
    """`table` has a text column for each role, and the file's row numbers as its index."""
    table, values = table.dropna(how="all"), {}
    if "rating" in table:
        values["rating"] = _numbers(table.rating.str.replace(",", "."))
    if "time" in table:
        values["time"] = _times(name, table.time)
    if "split" in table:
        values["split"] = table.split.str.lower().where(lambda split: split.isin(SPLITS))
    faults = pd.DataFrame({role: table[role].isna() for role in table if role in (*required, "split")})
    for role, value in values.items():
        faults[role] = faults.get(role, False) | (value.isna() & table[role].notna())
    bad = faults.any(axis=1)
    if bad.any():
        row = table.index[int(bad.argmax())]
        role = faults.columns[int(faults.loc[row].argmax())]
        cell = table[role][row]
        fault = f"no {role}" if pd.isna(cell) else f"the {role} {cell[:40]!r} is not {_EXPECTED[role]}"
        bad_rows(name, f"data row {row}: {fault}", bad.sum(), required, skip, note)
    return table.assign(**values)[~bad]


def _numbers(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    numbers = np.append(pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float), np.nan)[codes]
    return pd.Series(numbers, cells.index).where(np.isfinite)


def _times(name: str, cells: pd.Series) -> pd.Series:
    """In seconds."""
    numbers = _numbers(cells)
    if 2 * numbers.count() >= cells.count():
        for _ in range(3):  # from nanoseconds, microseconds or milliseconds
            numbers = numbers.where(numbers < 1e11, numbers / 1000)
        return numbers
    return seconds_of(name, cells)
