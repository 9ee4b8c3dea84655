"""Values that stand for "none": a rating that is off the scale, and the one ID of all guests."""

import shlex
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from raytrain.data.reading.values import BLANK_USER, with_categorical_ids
from raytrain.messages import InputError, counted
from raytrain.settings import ReadOptions

_GUEST_WORDS = r"guest|anon(ymous)?|unknown|none|null|n/a|nan|\[deleted\]|(a|amazon) customer"
_FEWEST_GUEST_ROWS = 5
_MOST_ACTIVE = 3  # users, who are checked
_USUAL_TOPS = (5, 10, 100)
_MOST_PLACEHOLDERS = 5  # distinct values

# Of the content of some rows, with their text, wherever that is kept.
RowHashes = Callable[[pd.DataFrame], np.ndarray]


def screened(
    name: str, table: pd.DataFrame, reading: ReadOptions, hashes: RowHashes, note: Callable[[str], None]
) -> pd.DataFrame:
    if reading.scale:
        table = on_scale(table, reading.scale, note)
    else:
        _check_ratings(name, table.rating)
    table = with_categorical_ids(separate_guests(table, reading.anonymous, hashes, note))
    if "" not in reading.anonymous:
        _check_users(name, table, hashes)
    return table


def on_scale(table: pd.DataFrame, scale: tuple[float, float], note: Callable[[str], None]) -> pd.DataFrame:
    rated, ends = table.rating.between(*scale), "{:g} to {:g}".format(*scale)
    if len(table) and not rated.any():
        raise InputError(
            f"No rating is on the scale of {ends}. They are: {_shown(table.rating.value_counts())}."
        )
    if unrated := (~rated).sum():
        note(f"{counted(unrated, 'row')} outside the scale of {ends} left out as unrated.")
    return table[rated]


def _check_ratings(name: str, ratings: pd.Series) -> None:
    """Refuses ratings whose scale is in doubt, since a placeholder taken for a level bends every figure."""
    counts = ratings.value_counts().sort_index()
    trusted = _without_low_placeholders(_without_high_placeholders(counts))
    if len(trusted) < len(counts):
        doubtful = ", ".join(f"{value:g}" for value in counts.index.difference(trusted.index))
        raise InputError(
            f"{name}: the rating {doubtful} may be a placeholder or a typing error. The counts are "
            f"{_shown(counts)}. Give --scale={_ends(trusted)} to leave such rows out as unrated, "
            f"or --scale={_ends(counts)} if they are real ratings."
        )


def _without_high_placeholders(counts: pd.Series) -> pd.Series:
    """Values such as 99 or 55 lie far above the rest. A 6 typed for a 5 is next to them, but very rare."""
    values = counts.index.to_numpy()
    for end in range(max(len(values) - _MOST_PLACEHOLDERS, 2), len(values)):
        top, gap, span = values[end - 1], values[end] - values[end - 1], values[end - 1] - values[0]
        rare = top in _USUAL_TOPS and counts.iloc[end:].sum() < 0.02 * counts.iloc[end - 1]
        skips_levels = top in _USUAL_TOPS and end >= 4 and gap >= 2 * span / (end - 1)
        far = values[end] > _USUAL_TOPS[0] and gap > span * (1 if end > 2 else 5)
        if far or rare or skips_levels:
            return counts.iloc[:end]
    return counts


def _without_low_placeholders(counts: pd.Series) -> pd.Series:
    """A negative value under positive ones, a spike of 0 under stars, or a 0 far below the rest."""
    negative, positive = (counts.index < 0).sum(), counts[counts.index > 0]
    if 0 < negative <= 2 and len(positive) >= negative + 2:
        counts = counts[counts.index >= 0]
    if len(positive) < 3 or counts.index[0] != 0:
        return counts
    stars = positive.index[-1] in _USUAL_TOPS[:2] and not (2 * positive.index % 1).any()
    # Five stars seldom start at 0, so there fewer zeros are enough to raise the doubt.
    usual = positive.get(1, 0) / (2 if positive.index[-1] == _USUAL_TOPS[0] else 1)
    spike = counts.iloc[0] > (usual if stars else max(len(positive) * positive.median(), positive.max()))
    apart = len(positive) > 5 and positive.index[0] > (positive.index[-1] - positive.index[0]) / 2
    return positive if spike or apart else counts


def _ends(counts: pd.Series) -> str:
    return f"{counts.index.min():.15g}:{counts.index.max():.15g}"


def _shown(counts: pd.Series) -> str:
    pairs = [f"{value:g}: {rows:,}" for value, rows in counts.sort_index().items()]
    return ", ".join(pairs if len(pairs) <= 14 else [*pairs[:7], "...", *pairs[-7:]])


def _check_users(name: str, table: pd.DataFrame, hashes: RowHashes) -> None:
    """Refuses an ID that seems to stand for many people."""
    rows = table.user.value_counts()
    rows.index = rows.index.astype("str")
    active = rows[rows >= _FEWEST_GUEST_ROWS]
    suspects = active.index[active.index.str.fullmatch(_GUEST_WORDS, case=False)].tolist()
    for user in active.index[:_MOST_ACTIVE] if len(rows) > 1 else ():
        # 0 is also the first of numbered users, so it must stand out. Any ID may, by rating items again.
        stands_out = user in ("0", "-1", "0.0") and rows[user] > 3 * rows.iloc[1]
        if stands_out or _alone_rates_items_again(table, table.user == user, hashes):
            suspects.append(user)
    if suspects:
        raise InputError(
            f"{name}: the user {suspects[0]!r} has {rows[suspects[0]]:,} of the {len(table):,} rows, "
            f"and may stand for all guests. Give --anonymous={shlex.quote(suspects[0])} to make each of "
            "those rows its own user, or name a better column with --column user=NAME. "
            "If it is one person, give --anonymous="
        )


def _alone_rates_items_again(table: pd.DataFrame, own: pd.Series, hashes: RowHashes) -> bool:
    def repeats(rows: pd.DataFrame) -> tuple[int, int]:
        """How many rows rate a pair again, of how many. An exact copy of a row is not counted."""
        again = rows[rows.duplicated(pair := ["user", "item"], keep=False)]
        distinct = again[~pd.Index(hashes(again)).duplicated()]
        return distinct.duplicated(pair).sum(), len(rows) - len(again) + len(distinct)

    own_repeats, own_rows = repeats(table[own])
    if own_repeats < max(_FEWEST_GUEST_ROWS, own_rows / 4):
        return False
    other_repeats, other_rows = repeats(table[~own])
    return own_repeats / own_rows > 2 * other_repeats / other_rows


def separate_guests(
    table: pd.DataFrame, ids: Sequence[str], hashes: RowHashes, note: Callable[[str], None]
) -> pd.DataFrame:
    """Each guest's row gets an ID from its content, in any order of rows. `author` keeps the old one."""
    guests = table.user.isin([name or BLANK_USER for name in ids]).to_numpy()
    if not guests.any():
        return table
    note(f"{counted(guests.sum(), 'row')} of anonymous users, each counted as a user of its own.")
    content = pd.Series(hashes(table[guests]))
    copies = content.groupby(content).cumcount()
    suffixes = [f"#{value:016x}-{copy}" for value, copy in zip(content, copies, strict=True)]
    users = table.user.copy()
    users[guests] = users[guests] + np.array(suffixes)
    return table.assign(user=users, author=table.user)
