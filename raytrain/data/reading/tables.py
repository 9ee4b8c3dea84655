"""One decoded file as a table with a text column for each role."""

import glob
import shlex
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from raytrain.data.reading import delimited, foreign
from raytrain.data.reading.columns import NAMES, MissingColumnError, assign_roles, is_numbered, positions
from raytrain.data.reading.formats import MAX_LINE_BYTES, naming_faults
from raytrain.data.reading.quoting import BadLine
from raytrain.data.reading.values import bad_rows
from raytrain.messages import InputError
from raytrain.settings import ReadOptions

CHUNK_ROWS = 250_000
_SAMPLE_ROWS, _FEWEST_WORDS = 200, 4  # on average, for a column to be taken for prose


@dataclass(frozen=True)
class TableReader:
    reading: ReadOptions
    required: Sequence[str]
    wanted: Sequence[str]
    note: Callable[[str], None]
    # The first CSV with a header and the first without: its name, and each role's position.
    layouts: dict[bool, tuple[str, dict[str, int]]] = field(default_factory=dict)

    def chunks(self, name: str, file: Path, needs_header: bool = False) -> Iterator[pd.DataFrame]:
        """The roles as text, indexed by data row. There is at least one chunk."""
        given = {r: c for r, c in self.reading.columns.items() if r in self.wanted or r not in NAMES}
        with naming_faults(name), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("set enable_progress_bar = false")
            bad_lines: list[BadLine] = []
            if layout := delimited.layout_of(file, given, self.required) if file.suffix == ".csv" else None:
                names, has_header = layout.names, layout.has_header
            else:
                table = _named_cells(database, file)
                has_header = not is_numbered(table.columns)
                names = table.columns if has_header else positions(len(table.columns))
            if needs_header and not has_header:
                raise MissingColumnError(f"{name} has no header.")
            found = assign_roles(name, names, has_header, given, self.required)
            roles = {role: found[role] for role in self.wanted if role in found}
            columns = {role: names.index(column) for role, column in roles.items()}
            if layout:
                self._check_layout(name, has_header, columns)
                table, bad_lines = delimited.cells(database, file, layout)
            if "summary" in roles and "text" not in roles | given:
                _check_no_review_is_left(name, table, names, roles)
            if has_header and "rating" in roles and set(names) != set(roles):
                self.note(_described(roles, names))
            rows = yield from self._rows(table, columns, has_header)
            if bad_lines:
                first = "line {}: {}".format(*bad_lines[0])
                skip = self.reading.skip_bad_rows if "rating" in self.required else None
                bad_rows(name, first, len(bad_lines), rows, skip, self.note)

    def _rows(
        self, table: duckdb.DuckDBPyRelation, columns: dict[str, int], has_header: bool
    ) -> Generator[pd.DataFrame, None, int]:
        texts = (f'{_as_text(table, position, role)} as "{role}"' for role, position in columns.items())
        reader, row = table.select(", ".join(texts)).to_arrow_reader(CHUNK_ROWS), 1
        yield reader.schema.empty_table().to_pandas()
        for batch in reader:
            chunk = pa.Table.from_batches([batch]).to_pandas().set_axis(range(row, row + len(batch)))
            if row == 1 and not has_header:
                sample = ", ".join(f"{role}={cell}" for role, cell in chunk.iloc[0].items())
                self.note(f"There is no header, so the first row is read as {sample}. See --column.")
            row += len(batch)
            yield chunk
        return row - 1

    def _check_layout(self, name: str, has_header: bool, columns: dict[str, int]) -> None:
        """A file that was cut into shards has its header in only the first."""
        self.layouts.setdefault(has_header, (name, columns))
        if len(self.layouts) == 2 and self.layouts[True][1] != self.layouts[False][1]:
            raise InputError(
                f"{self.layouts[False][0]} has no header, and {self.layouts[True][0]} has its columns in "
                "another order. Give every file the header."
            )


def _check_no_review_is_left(
    name: str, table: duckdb.DuckDBPyRelation, names: Sequence[str], roles: dict[str, str]
) -> None:
    """A title is never read alone while a column that is left holds longer prose."""
    word = r"\p{Han}|\p{Hiragana}|\p{Katakana}|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+"
    counts = (f"avg(len(regexp_extract_all(cast(#{n + 1} as varchar), '{word}')))" for n in range(len(names)))
    means = table.limit(_SAMPLE_ROWS).aggregate(", ".join(counts)).fetchall()[0]
    words = {column: mean or 0 for column, mean in zip(names, means, strict=True)}
    longest = max(words, key=lambda column: words[column])
    if longest not in roles.values() and words[longest] >= _FEWEST_WORDS:
        raise InputError(
            f"{name}: {roles['summary']} is only a title, and {longest} seems to hold the review. "
            f"Give --column {shlex.quote(f'text={longest}')}, or --column text= if it does not."
        )


def _described(roles: dict[str, str], names: Sequence[str]) -> str:
    unused = [name for name in names if name and name not in roles.values()]
    reading = ", ".join(role if role == name else f"{role}={name}" for role, name in roles.items())
    return f"The columns are read as {reading}." + f" Unused: {', '.join(unused[:20])}." * bool(unused)


def _named_cells(database: duckdb.DuckDBPyConnection, file: Path) -> duckdb.DuckDBPyRelation:
    def records(path: Path) -> duckdb.DuckDBPyRelation:
        # The whole file is sampled, since rows leave out the keys that they have no value for.
        options = {"sample_size": -1, "map_inference_threshold": -1, "maximum_object_size": MAX_LINE_BYTES}
        return database.read_json(glob.escape(str(path)), maximum_depth=1, **options)  # type: ignore[arg-type]

    if file.suffix != ".json":
        return database.read_parquet(glob.escape(str(file)))
    try:
        return records(file)
    except duckdb.InvalidInputException as error:
        if "surrogate" not in str(error):
            raise
        return records(foreign.without_half_emoji(file))


def _as_text(table: duckdb.DuckDBPyRelation, position: int, role: str) -> str:
    column, kind = f"#{position + 1}", str(table.types[position])
    if kind in ("DOUBLE", "FLOAT") and role in ("user", "item"):
        return column  # see `values.as_text`
    if kind == "BLOB":  # which older Parquet writers use for text
        return f"coalesce(try(decode({column})), cast({column} as varchar))"
    return f"({column} ->> '$')" if kind == "JSON" else f"cast({column} as varchar)"
