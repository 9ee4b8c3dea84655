"""Dates written as text, all in one layout."""

import warnings
from itertools import product

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from raytrain.messages import InputError

_FIXED = ("ISO8601", "%m %d, %Y", "%a %b %d %H:%M:%S %z %Y")  # the second is Amazon's, the third Goodreads'
# Spreadsheets' layouts, which pandas does not always guess.
_DAYS = ("%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y", "%b %d, %Y", "%d %b %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SAMPLE = 3  # cells; a layout that fits none of them is not tried on the rest


def seconds_of(name: str, cells: pd.Series) -> pd.Series:
    """By the layout that fits the most cells. The others are NaN."""
    cells = cells.str.removesuffix(" UTC")
    sample = cells.dropna()[:_SAMPLE]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = [guess_datetime_format(cell, dayfirst=first) for cell in sample for first in (False, True)]
    others = dict.fromkeys([*filter(None, guesses), *map("".join, product(_DAYS, _CLOCKS))])
    fixed = [
        _parsed(cells, layout) for layout in _FIXED if layout == _FIXED[0] or _parsed(sample, layout).count()
    ]
    guessed = [_parsed(cells, layout) for layout in others if _parsed(sample, layout).count()]
    best = max([*fixed, *guessed], key=pd.Series.count)
    rivals = [other for other in guessed if other.count() == best.count() and not other.equals(best)]
    if rivals and not any(best is dates for dates in fixed):
        raise InputError(
            f"{name}: is the day or the month first in {sample.iloc[0]!r}? "
            "Write dates as 2014-02-28, or leave them out with --column time="
        )
    return (best - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def _parsed(cells: pd.Series, layout: str) -> pd.Series:
    return pd.to_datetime(cells, format=layout, errors="coerce", utc=True)
