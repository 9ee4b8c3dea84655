"""Files or data frames of reviews or of IDs, read into checked tables with a column for each role."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from raytrain.data.reading.columns import (
    NAMES,
    MissingColumnError,
    OneMissingColumnError,
    assign_roles,
    is_numbered,
    positions,
)
from raytrain.data.reading.formats import decoded, members, naming_faults
from raytrain.data.reading.tables import TableReader
from raytrain.data.reading.values import WHOLE_FLOAT, as_whole, parsed, trimmed
from raytrain.data.sources.shards import given_splits, splits_named_by
from raytrain.messages import InputError, counted, say
from raytrain.settings import ReadOptions
from raytrain.storage import temporary_folder

REVIEWS = ("user", "item", "rating")
# Beside the second kind, the first needs a header to be read: users.dat would pass for ratings.
_SIDE_TABLE = re.compile(
    r"[\W_](users|items|movies|books|products|tags|links|trust|notes)\.[\w.]+$", re.IGNORECASE
)
_MAIN_TABLE = re.compile(r"[\W_](rating|review|interaction)s?\.[\w.]+$", re.IGNORECASE)


class _EmptyError(MissingColumnError):
    pass


def read_reviews(
    files: Sequence[Path], reading: ReadOptions, note: Callable[[str], None] = say, splits: bool = True
) -> pd.DataFrame:
    """`note` is told how the files were understood. With `splits`, their names may give the split."""
    reader = TableReader(reading, REVIEWS, list(NAMES), note)
    shards: dict[str, pd.DataFrame] = {}
    left: dict[str, InputError] = {}
    for file in files:
        with temporary_folder() as folder:
            for name, member, siblings in members(file, folder, note):
                neighbours = chain(siblings, map(str, files))
                side_table = bool(_SIDE_TABLE.search(name)) and any(map(_MAIN_TABLE.search, neighbours))
                try:
                    chunks = reader.chunks(name, _decoded(name, member, reading, folder, note), side_table)
                    shards[name] = parsed(name, trimmed(pd.concat(chunks)), REVIEWS, reading, note)
                except InputError as error:
                    undecodable = side_table and "--encoding" in str(error)
                    if not (undecodable or isinstance(error, MissingColumnError)):
                        raise
                    left[name] = error
    _leave_out(left, shards, note)
    return _joined(shards, splits and "split" not in reading.columns, note)


def _decoded(name: str, file: Path, reading: ReadOptions, folder: Path, note: Callable[[str], None]) -> Path:
    with naming_faults(name):
        copy = decoded(name, file, reading.encoding, folder, note) if file.stat().st_size else file
        if not copy.stat().st_size:
            raise _EmptyError(f"{name} is empty.")
        return copy


def _leave_out(left: dict[str, InputError], read: Mapping[str, object], note: Callable[[str], None]) -> None:
    """Empty parts and side tables are named and left. A file that may be a shard or a split is neither."""
    tables = {name: error for name, error in left.items() if not isinstance(error, _EmptyError)}
    if not read and left:
        raise left[next(filter(_MAIN_TABLE.search, tables), next(iter(tables or left)))]
    patterns, beside_main = {re.sub(r"\d+", "", name) for name in read}, any(map(_MAIN_TABLE.search, read))
    splits = dict(zip(names := [*read, *tables], splits_named_by(names), strict=True))
    for name, error in tables.items():
        nearly = isinstance(error, OneMissingColumnError) and not beside_main and not _SIDE_TABLE.search(name)
        if nearly or splits[name] or re.sub(r"\d+", "", name) in patterns:
            raise InputError(f"{error} If it holds no reviews, move it out.")
    if tables:
        shown = ", ".join(Path(name).name for name in list(tables)[:20])
        note(f"Not reading {shown}: a user, item or rating column is missing.")
    if empty := len(left) - len(tables):
        note(f"Not reading {counted(empty, 'empty file')}.")


def _joined(shards: dict[str, pd.DataFrame], splits: bool, note: Callable[[str], None]) -> pd.DataFrame:
    """A shard may lack an optional column, but not the split that the others give."""
    shards = {name: shard for name, shard in shards.items() if len(shard)} or shards
    without = [name for name, shard in shards.items() if "split" not in shard]
    if 0 < len(without) < len(shards):
        raise InputError(
            f"{without[0]} has no split column, as the others do. Add it, or give --column split="
        )
    if without and splits and (named := given_splits(list(shards))):
        shards = {
            name: shard.assign(split=split)
            for (name, shard), split in zip(shards.items(), named, strict=True)
        }
        note("The split is taken from the files' names.")
    table = pd.concat(shards.values(), ignore_index=True)
    for role in ("user", "item") if len(shards) > 1 else ():
        # A shard that pandas wrote with a gap in this column has 7.0 where the others have 7.
        if len({bool(shard[role].str.fullmatch(WHOLE_FLOAT).all()) for shard in shards.values()}) == 2:
            table[role] = as_whole(table[role])
    return table


def frame_columns(frame: pd.DataFrame, reading: ReadOptions, required: Sequence[str]) -> dict[str, pd.Series]:
    """A user's own table, by role. It may have any of the column names that a file may."""
    names = list(map(str, frame.columns))
    has_header = not is_numbered(names)
    names = names if has_header else positions(len(names))
    roles = assign_roles("The table", names, has_header, reading.columns, required)
    return {role: frame.iloc[:, names.index(name)] for role, name in roles.items()}


def read_frame(frame: pd.DataFrame, reading: ReadOptions) -> pd.DataFrame:
    """A user's own table of reviews, under the same checks as a file."""
    table = pd.DataFrame(frame_columns(frame.set_axis(range(1, len(frame) + 1)), reading, REVIEWS))
    return parsed("The table", trimmed(table), REVIEWS, reading, say)


def read_ids(files: Sequence[Path], reading: ReadOptions, roles: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The IDs exactly as they are written, some rows at a time."""
    reader = TableReader(reading, roles, roles, say)
    for file in files:
        with temporary_folder() as folder:
            for name, member, siblings in members(file, folder, say):
                if member.stat().st_size or len(files) == len(siblings) == 1:
                    yield from _filled(
                        name, reader.chunks(name, _decoded(name, member, reading, folder, say))
                    )


def _filled(name: str, chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Leaving out a pair would shift every later answer, so only blank rows at the very end are left out."""
    first_blank, blanks = None, 0
    for chunk in chunks:
        missing = trimmed(chunk).isna()
        blank = missing.all(axis=1)
        if len(chunk.columns) > 1:
            first_blank = first_blank or next(iter(chunk.index[missing.any(axis=1)]), None)
            if first_blank and (chunk.index[~blank] >= first_blank).any():
                role = missing.loc[first_blank].idxmax() if first_blank in missing.index else "user"
                raise InputError(f"{name}, data row {first_blank}: no {role}. Fill it in, or remove the row.")
        blanks += blank.sum()
        yield chunk[~blank]
    if blanks:
        say(f"{name}: {counted(blanks, 'blank row')} left out.")
