"""Files of reviews or of IDs, read into checked tables with a column for each role."""

import glob
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from raytrain.data.reading import delimited
from raytrain.data.reading.columns import NAMES, assign_roles
from raytrain.data.reading.formats import MAX_LINE_BYTES, naming_faults, parts
from raytrain.data.reading.values import bad_rows, parsed, trimmed
from raytrain.data.sources.resolve import file_format
from raytrain.messages import InputError, say
from raytrain.settings import ReadOptions

REVIEWS = ("user", "item", "rating")
CHUNK_ROWS = 250_000


def read_reviews(
    files: Sequence[Path], reading: ReadOptions, note: Callable[[str], None] = say
) -> pd.DataFrame:
    """`note` is told how the files were understood."""
    shards: dict[str, pd.DataFrame] = {}
    for name, chunks in _Reader(reading, REVIEWS, list(NAMES), note).tables(files):
        shards[name] = parsed(name, trimmed(pd.concat(chunks)), REVIEWS, reading.skip_bad_rows, note)
        first = next(iter(shards))
        if differing := set(shards[name].columns) ^ set(shards[first].columns):
            raise InputError(f"{name} and {first} differ in columns: {', '.join(sorted(differing))}.")
    return pd.concat(shards.values(), ignore_index=True)


def read_frame(frame: pd.DataFrame, reading: ReadOptions) -> pd.DataFrame:
    """A user's own table of reviews, under the same checks as a file."""
    frame = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
    roles = assign_roles("The table", list(frame.columns), True, reading.columns, REVIEWS)
    table = trimmed(pd.DataFrame({role: frame[name] for role, name in roles.items()}))
    return parsed("The table", table, REVIEWS, reading.skip_bad_rows, say)


def read_ids(files: Sequence[Path], reading: ReadOptions, roles: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The IDs exactly as they are written, some rows at a time."""
    for name, chunks in _Reader(reading, roles, roles, say).tables(files):
        for chunk in chunks:
            yield chunk.loc[parsed(name, trimmed(chunk), roles, False, say).index]


@dataclass(frozen=True)
class _Reader:
    reading: ReadOptions
    required: Sequence[str]
    wanted: Sequence[str]
    note: Callable[[str], None]
    # The first CSV with a header and the first without: its name, and each role's position.
    layouts: dict[bool, tuple[str, dict[str, int]]] = field(default_factory=dict)

    def tables(self, files: Sequence[Path]) -> Iterator[tuple[str, Iterator[pd.DataFrame]]]:
        for file in files:
            for name, part in parts(file, self.reading.encoding, self.note):
                yield name, self._chunks(name, part)

    def _chunks(self, name: str, file: Path) -> Iterator[pd.DataFrame]:
        """The roles as text, indexed by data row. There is at least one chunk."""
        given = {r: c for r, c in self.reading.columns.items() if r in self.wanted or r not in NAMES}
        with naming_faults(name), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("set enable_progress_bar = false")
            dialect = delimited.dialect_of(file, given, self.required) if file_format(file) == "csv" else None
            table = delimited.cells(database, file, dialect) if dialect else _named_cells(database, file)
            names, has_header = (dialect.names, dialect.has_header) if dialect else (table.columns, True)
            found = assign_roles(name, names, has_header, given, self.required)
            roles = {role: found[role] for role in self.wanted if role in found}
            positions = {role: names.index(column) for role, column in roles.items()}
            if dialect:
                self._check_layout(name, has_header, positions)
            if has_header and "rating" in roles and set(names) != set(roles):
                self.note(_described(roles, names))
            texts = (f'{_as_text(table, position, role)} as "{role}"' for role, position in positions.items())
            reader, row = table.select(", ".join(texts)).to_arrow_reader(CHUNK_ROWS), 1
            yield reader.schema.empty_table().to_pandas()
            for batch in reader:
                chunk = pa.Table.from_batches([batch]).to_pandas().set_axis(range(row, row + len(batch)))
                if row == 1 and not has_header:
                    sample = ", ".join(f"{role}={cell}" for role, cell in chunk.iloc[0].items())
                    self.note(f"There is no header, so the first row is read as {sample}. See --column.")
                row += len(batch)
                yield chunk
            if dialect and (misfits := delimited.misfits(database)):
                first = "line {}: {}".format(*misfits[0]).rstrip(".")
                bad_rows(name, first, len(misfits), self.required, self.reading.skip_bad_rows, self.note)

    def _check_layout(self, name: str, has_header: bool, positions: dict[str, int]) -> None:
        """A file that was cut into shards has its header in only the first."""
        self.layouts.setdefault(has_header, (name, positions))
        if len(self.layouts) == 2 and self.layouts[True][1] != self.layouts[False][1]:
            raise InputError(
                f"{self.layouts[False][0]} has no header, and {self.layouts[True][0]} has its columns in "
                "another order. Give every file the header."
            )


def _described(roles: dict[str, str], names: Sequence[str]) -> str:
    unused = [name for name in names if name and name not in roles.values()]
    reading = ", ".join(role if role == name else f"{role}={name}" for role, name in roles.items())
    return f"The columns are read as {reading}." + f" Unused: {', '.join(unused[:20])}." * bool(unused)


def _named_cells(database: duckdb.DuckDBPyConnection, file: Path) -> duckdb.DuckDBPyRelation:
    path = glob.escape(str(file))
    if file_format(file) == "parquet":
        return database.read_parquet(path)
    # The whole file is sampled, since rows leave out the keys that they have no value for.
    return database.read_json(
        path, sample_size=-1, maximum_depth=1, map_inference_threshold=-1, maximum_object_size=MAX_LINE_BYTES
    )


def _as_text(table: duckdb.DuckDBPyRelation, position: int, role: str) -> str:
    column, kind = f"#{position + 1}", str(table.types[position])
    if kind in ("DOUBLE", "FLOAT") and role in ("user", "item"):
        return column  # see `values.as_text`
    if kind == "BLOB":  # which older Parquet writers use for text
        return f"coalesce(try(decode({column})), cast({column} as varchar))"
    return f"({column} ->> '$')" if kind == "JSON" else f"cast({column} as varchar)"
