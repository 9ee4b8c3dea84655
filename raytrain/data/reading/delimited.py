"""CSV and TSV files.

The dialect is taken from the header and then held to. DuckDB's own guess follows the widest row, and would
pass over all that stands above one ragged line.
"""

import csv
import glob
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb

from raytrain.data.reading.columns import find_header, recognised
from raytrain.data.reading.formats import MAX_LINE_BYTES

_HEADER_WITHIN = 20  # rows


class Dialect(NamedTuple):
    separator: str
    names: list[str]
    has_header: bool
    lines_above: int


def dialect_of(file: Path, given: Mapping[str, str], required: Sequence[str]) -> Dialect:
    """With the separator that gives the most known column names, or else the most columns."""
    with file.open(encoding="utf-8") as text:
        top = [line[: csv.field_size_limit() // _HEADER_WITHIN] for line in islice(text, _HEADER_WITHIN)]

    def attempt(separator: str) -> Dialect:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in top]
        names, has_header, lines_above = find_header(rows, given, required)
        # A repeated name is numbered, so that --column can tell its columns apart.
        names = [f"{name} ({n + 1})" if name and name in names[:n] else name for n, name in enumerate(names)]
        return Dialect(separator, names, has_header, lines_above)

    return max(map(attempt, ",;\t|"), key=lambda d: (recognised(d.names), not d.has_header, len(d.names)))


def cells(database: duckdb.DuckDBPyConnection, file: Path, dialect: Dialect) -> duckdb.DuckDBPyRelation:
    """The data rows, as text. Those that do not fit go to `misfits`."""
    plain = _a_row_a_line(file, dialect)
    columns = {f"c{position}": "varchar" for position in range(len(dialect.names))}
    quote = "" if plain else '"'
    options = f"""auto_detect = false, header = false, columns = {columns}, skip = {dialect.lines_above},
        delim = '{dialect.separator}', quote = '{quote}', escape = '{quote}', new_line = '\\n',
        max_line_size = {MAX_LINE_BYTES}, store_rejects = true"""
    table = database.sql(f"from read_csv({duckdb.ConstantExpression(glob.escape(str(file)))}, {options})")
    unquoted = """if(regexp_full_match({0}, ' *"([^"]|"")*"'), replace(ltrim({0})[2:-2], '""', '"'), {0})"""
    return table.select(", ".join(map(unquoted.format, columns))) if plain else table


def _a_row_a_line(file: Path, dialect: Dialect) -> bool:
    """Whether no line needs its quotes. Then a stray one, as an unquoted TSV has, must not join lines."""
    separator, count = dialect.separator.encode(), len(dialect.names) - 1

    def needs_them(line: bytes) -> bool:
        left_open = separator != b"\t" and separator + b'"' in line and line.count(b'"') % 2 == 1
        return left_open or line.count(separator) != count

    with file.open("rb") as lines:
        return not any(needs_them(line) for line in islice(lines, dialect.lines_above, None) if b'"' in line)


def misfits(database: duckdb.DuckDBPyConnection) -> list[tuple[int, str]]:
    """The number and the fault of each line that `cells` left out, once it has been read to its end."""
    rejected = r"""select line, first(error_message) from reject_errors
        where regexp_matches(csv_line, '\S') group by line"""
    return [(line, re.sub(r"\s+", " ", fault)) for line, fault in sorted(database.sql(rejected).fetchall())]
