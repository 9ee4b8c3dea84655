"""JSON lines, CSV and Parquet files, read into one checked table with a column for each role."""

import glob
import io
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

from raytrain.data.catalogue import UNREADABLE, open_lines
from raytrain.data.columns import assign_roles
from raytrain.data.corpus import SPLITS
from raytrain.data.sources import file_format
from raytrain.messages import InputError, say
from raytrain.settings import Reading

REVIEWS = ("user", "item", "rating")
PAIRS = ("user", "item")

_PARSED = {
    "rating": "try_cast(rating as double)",
    "time": "coalesce(try_cast(time as double), epoch(try_cast(time as timestamp)))",
    "split": f"case when lower(split) in {SPLITS} then lower(split) end",
}
_EXPECTED = {
    "rating": "a number",
    "time": "a number or a date like 2014-02-28. Leave the column out with --column time=",
    "split": "train, valid or test",
}


def read_reviews(files: Sequence[Path], reading: Reading) -> pd.DataFrame:
    shards = [_read(file, reading, REVIEWS, optional=True) for file in files]
    for file, shard in zip(files, shards, strict=True):
        if differing := set(shard.columns) ^ set(shards[0].columns):
            raise InputError(f"{file} and {files[0].name} differ in columns: {', '.join(sorted(differing))}.")
    return pd.concat(shards, ignore_index=True)


def read_pairs(files: Sequence[Path], reading: Reading) -> pd.DataFrame:
    return pd.concat([_read(file, reading, PAIRS, optional=False) for file in files], ignore_index=True)


def _read(file: Path, reading: Reading, required: Sequence[str], optional: bool) -> pd.DataFrame:
    if not file.stat().st_size:
        raise InputError(f"{file} is empty.")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("set enable_progress_bar = false")
            with _as_utf8(file, reading.encoding) as readable:
                cells, has_header = _open(database, readable)
                roles = assign_roles(str(file), cells.columns, has_header, reading.columns, required)
                roles = {role: name for role, name in roles.items() if optional or role in required}
                table = _select(cells, roles)
    except (duckdb.Error, UnicodeError, LookupError, *UNREADABLE) as error:
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        fix = " Give its encoding with --encoding." if "utf-8" in cause.lower() else ""
        raise InputError(f"{file} cannot be read as {file_format(file)}: {cause}{fix}") from None
    if not has_header and len(table):
        sample = ", ".join(f"{role}={table[role].iloc[0]}" for role in roles)
        say(f"{file.name} has no header. Its first row is read as {sample}. Change that with --column.")
    return _checked(file, table, required)


@contextmanager
def _as_utf8(file: Path, encoding: str | None) -> Iterator[Path]:
    if not encoding or file_format(file) == "parquet":
        yield file
        return
    with TemporaryDirectory() as folder, open_lines(file) as raw:
        copy = Path(folder, file.name.removesuffix(".gz"))
        with copy.open("w", encoding="utf-8", newline="") as out:
            shutil.copyfileobj(io.TextIOWrapper(raw, encoding, newline=""), out)
        yield copy


def _open(database: duckdb.DuckDBPyConnection, file: Path) -> tuple[duckdb.DuckDBPyRelation, bool]:
    """The file's cells, and whether its columns have names. IDs are never parsed as numbers."""
    path = glob.escape(str(file))
    if file_format(file) == "parquet":
        return database.read_parquet(path), True
    if file_format(file) == "json":
        # The whole file is sampled, since rows leave out the keys that they have no value for.
        return database.read_json(path, sample_size=-1, maximum_depth=1, map_inference_threshold=-1), True
    dialect = {"quotechar": '"', "comment": ""}
    has_header = not database.read_csv(path, **dialect).columns[0].startswith("column0")  # type: ignore[arg-type]
    return database.read_csv(path, header=has_header, all_varchar=True, **dialect), has_header  # type: ignore[arg-type]


def _select(cells: duckdb.DuckDBPyRelation, roles: dict[str, str]) -> pd.DataFrame:
    """The roles as text, null where blank, with `<role>_value` beside those that are parsed."""
    types = dict(zip(cells.columns, map(str, cells.types), strict=True))
    texts = []
    for role, name in roles.items():
        column = '"' + name.replace('"', '""') + '"'
        text = f"{column} ->> '$'" if types[name] == "JSON" else f"cast({column} as varchar)"
        texts.append(f"nullif(trim({text}), '') as \"{role}\"")
    parsed = [f"{_PARSED[role]} as {role}_value" for role in roles if role in _PARSED]
    return cells.select(", ".join(texts)).select(", ".join(["*", *parsed])).to_arrow_table().to_pandas()


def _checked(file: Path, table: pd.DataFrame, required: Sequence[str]) -> pd.DataFrame:
    def refuse(bad: pd.Series, role: str) -> None:
        if bad.any():
            row = table.index[int(bad.argmax())]
            cell = table[role][row]
            fault = f"no {role}" if pd.isna(cell) else f"the {role} {cell[:40]!r} is not {_EXPECTED[role]}"
            raise InputError(f"{file}, data row {row + 1}: {fault} ({bad.sum():,} such rows in all).")

    table = table.dropna(how="all")
    for role in table.columns.intersection([*required, "split"]):
        refuse(table[role].isna(), role)
    for role in table.columns.intersection(list(_PARSED)):
        value = table.pop(f"{role}_value")
        unreadable = value.isna() if role == "split" else ~np.isfinite(value)
        refuse(table[role].notna() & unreadable, role)
        table[role] = value
    return table
