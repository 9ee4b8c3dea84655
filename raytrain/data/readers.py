"""Files of reviews or of IDs, read into checked tables with a column for each role."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from raytrain.data.columns import NAMES, Layout, assign_roles, find_header
from raytrain.data.formats import cells, lines_passed_over, naming_faults, parts
from raytrain.data.sources import file_format
from raytrain.data.values import parsed
from raytrain.messages import InputError, say
from raytrain.settings import Reading

REVIEWS = ("user", "item", "rating")
CHUNK_ROWS = 250_000
_HEADER_WITHIN = 20


def read_reviews(files: Sequence[Path], reading: Reading) -> pd.DataFrame:
    shards: dict[str, pd.DataFrame] = {}
    for name, chunks in _tables(files, reading, REVIEWS):
        shards[name] = parsed(name, _trimmed(pd.concat(chunks)), REVIEWS, reading.skip_bad_rows)
        first = next(iter(shards))
        if differing := set(shards[name].columns) ^ set(shards[first].columns):
            raise InputError(f"{name} and {first} differ in columns: {', '.join(sorted(differing))}.")
    return pd.concat(shards.values(), ignore_index=True)


def read_frame(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A user's own table of reviews, under the same checks as a file."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    roles = assign_roles("The table", list(frame.columns), True, reading.columns, REVIEWS)
    table = pd.DataFrame({role: frame[name].astype("str") for role, name in roles.items()})
    return parsed("The table", _trimmed(table.set_axis(table.index + 1)), REVIEWS, reading.skip_bad_rows)


def read_ids(files: Sequence[Path], reading: Reading, roles: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The IDs exactly as they are written, some rows at a time."""
    for name, chunks in _tables(files, reading, roles):
        for chunk in chunks:
            yield chunk.loc[
                parsed(name, _trimmed(chunk[list(roles)]), roles, skip_bad_rows=False).index, list(roles)
            ]


def _trimmed(table: pd.DataFrame) -> pd.DataFrame:
    stripped = {role: table[role].str.strip() for role in table.columns}
    return pd.DataFrame({role: column.where(column != "") for role, column in stripped.items()})


def _tables(
    files: Sequence[Path], reading: Reading, required: Sequence[str]
) -> Iterator[tuple[str, Iterator[pd.DataFrame]]]:
    for file in files:
        for name, part in parts(file, reading.encoding):
            yield name, _chunks(name, part, reading, required)


def _chunks(name: str, file: Path, reading: Reading, required: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The roles as text, indexed by data row. There is at least one chunk."""
    with naming_faults(name), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("set enable_progress_bar = false")
        table = cells(database, file)
        layout = _layout(name, database, file, table, reading, required)
        wanted = NAMES if required == REVIEWS else required
        given = {
            role: column for role, column in reading.columns.items() if role in wanted or role not in NAMES
        }
        roles = assign_roles(name, layout.names, layout.has_header, given, required)
        texts = [
            _as_text(table, layout.names.index(roles[role]), role) + f' as "{role}"'
            for role in wanted
            if role in roles
        ]
        reader, row = table.select(", ".join(texts)).to_arrow_reader(CHUNK_ROWS), 1 - layout.skipped
        yield reader.schema.empty_table().to_pandas()
        for batch in reader:
            chunk = pa.Table.from_batches([batch]).to_pandas().set_axis(range(row, row + len(batch))).loc[1:]
            if row <= 1 and not layout.has_header and len(chunk):
                sample = ", ".join(f"{role}={cell}" for role, cell in chunk.iloc[0].items())
                say(f"{name} has no header. Its first row is read as {sample}. Change that with --column.")
            row += len(batch)
            yield chunk


def _layout(
    name: str,
    database: duckdb.DuckDBPyConnection,
    file: Path,
    table: duckdb.DuckDBPyRelation,
    reading: Reading,
    required: Sequence[str],
) -> Layout:
    if file_format(file) != "csv":
        return Layout(table.columns, has_header=True, skipped=0)
    layout = find_header(table.limit(_HEADER_WITHIN).fetchall(), reading.columns, required)
    if not layout.has_header and (above := lines_passed_over(database, file)):
        raise InputError(
            f"{name}: row {above + 1} has another number of cells than the rows above it. Check its quotes."
        )
    return layout


def _as_text(table: duckdb.DuckDBPyRelation, position: int, role: str) -> str:
    column, kind = f"#{position + 1}", str(table.types[position])
    if kind == "JSON":
        return f"({column} ->> '$')"
    if kind in ("DOUBLE", "FLOAT") and role in ("user", "item"):
        # What pandas makes of whole numbers beside a gap.
        return rf"regexp_replace(cast({column} as varchar), '\.0$', '')"
    return f"cast({column} as varchar)"
