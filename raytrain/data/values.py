"""Cells as ratings, times and splits, or an error that names the row."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from raytrain.data.corpus import SPLITS
from raytrain.messages import InputError, say

_EXPECTED = {
    "rating": "a number",
    "time": "a number, or a date written like the others. Leave the column out with --column time=",
    "split": "train, valid or test",
}


def parsed(name: str, table: pd.DataFrame, required: Sequence[str], skip_bad_rows: bool) -> pd.DataFrame:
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
        if not skip_bad_rows:
            fix = " Mend them, or leave them out with --skip-bad-rows." * ("rating" in required)
            raise InputError(f"{name}, data row {row}: {fault} ({bad.sum():,} bad rows in all).{fix}")
        say(f"{name}: skipped {bad.sum():,} bad rows. The first is data row {row}: {fault}.")
    return table.assign(**values)[~bad]


def _numbers(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    numbers = np.append(pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float), np.nan)[codes]
    return pd.Series(numbers, cells.index).where(np.isfinite)


def _times(name: str, cells: pd.Series) -> pd.Series:
    """Only their order matters, so seconds and milliseconds are alike."""
    numbers, given = _numbers(cells), cells.dropna()
    if 2 * numbers.count() >= len(given):
        return numbers
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = [guess_datetime_format(given.iloc[0], dayfirst=first) for first in (False, True)]
    layouts = ["ISO8601", "%m %d, %Y", *filter(None, guesses)]  # the second is Amazon's
    dates = [pd.to_datetime(cells, format=layout, errors="coerce", utc=True) for layout in layouts]
    best = max(dates, key=pd.Series.count)
    rivals = [other for other in dates[2:] if other.count() == best.count() and not other.equals(best)]
    if rivals and not any(best is fixed for fixed in dates[:2]):
        raise InputError(
            f"{name}: is the day or the month first in {given.iloc[0]!r}? Write dates as 2014-02-28."
        )
    return (best - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
