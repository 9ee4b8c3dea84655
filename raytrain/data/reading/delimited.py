"""CSV and TSV files: the separator and the header, and the rows under them.

The separator is taken from the header and then held to. DuckDB's own guess follows the widest row, and would
pass over all that stands above one ragged line.
"""

import csv
import glob
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import duckdb

from raytrain.data.reading.columns import find_header, recognised
from raytrain.data.reading.formats import MAX_LINE_BYTES
from raytrain.data.reading.quoting import BadLine, Layout, standardise

_HEADER_WITHIN = 20  # rows
_SEPARATORS = (",", ";", "\t", "|", "::", " ")


def layout_of(file: Path, given: Mapping[str, str], required: Sequence[str]) -> Layout:
    """With the separator that gives the most known column names, or else the most columns."""
    with file.open(encoding="utf-8") as text:
        top = [line[:5000] for line in islice(text, _HEADER_WITHIN)]

    def attempt(separator: str) -> Layout:
        lines = [line.replace(separator, separator[0]) for line in top]
        rows = [next(csv.reader([line], delimiter=separator[0], skipinitialspace=True), []) for line in lines]
        names, has_header, lines_above = find_header(rows, given, required)
        # A repeated name is numbered, so that --column can tell its columns apart.
        names = [f"{name} ({n + 1})" if name and name in names[:n] else name for n, name in enumerate(names)]
        return Layout(separator, names, has_header, lines_above)

    def merit(layout: Layout) -> tuple[bool, int, bool, int]:
        # Names and texts have spaces in them, so a space separates only where nothing else does.
        enough = len(layout.names) >= max(len(required), 2)
        return (
            enough and layout.separator != " ",
            recognised(layout.names),
            not layout.has_header,
            len(layout.names),
        )

    usable = (attempt(s) for s in _SEPARATORS if len(s) == 1 or s in "".join(top[:1]))
    return max(usable, key=merit)


def cells(
    database: duckdb.DuckDBPyConnection, file: Path, layout: Layout
) -> tuple[duckdb.DuckDBPyRelation, list[BadLine]]:
    """The data rows as text, and every row that is not among them."""
    if _is_standard(database, file, layout):
        return _read(database, file, layout), []
    copy, bad_lines = standardise(file, layout)
    return _read(database, copy, layout._replace(separator=",", lines_above=0)), bad_lines


def _read(database: duckdb.DuckDBPyConnection, file: Path, layout: Layout) -> duckdb.DuckDBPyRelation:
    columns = {f"c{position}": "varchar" for position in range(len(layout.names))}
    options = f"""auto_detect = false, header = false, columns = {columns}, skip = {layout.lines_above},
        delim = '{layout.separator}', quote = '"', escape = '"', new_line = '\\n',
        max_line_size = {MAX_LINE_BYTES}"""
    return database.sql(f"from read_csv({duckdb.ConstantExpression(glob.escape(str(file)))}, {options})")


def _is_standard(database: duckdb.DuckDBPyConnection, file: Path, layout: Layout) -> bool:
    """Whether it is RFC 4180 beyond doubt, which DuckDB reads many times faster than `standardise` does."""
    separator = "".join(f"[{character}]" for character in layout.separator)
    # Signs of another dialect: a row inside a cell, a quote at a cell's start, or an escaping backslash.
    row_in_cell = f"\\n([^\\n]*{separator}){{{len(layout.names) - 1}}}"
    doubt = duckdb.ConstantExpression(f'{row_in_cell}|^ +"|\\\\("|$)')
    cells = " or ".join(f"regexp_matches(c{position}, {doubt})" for position in range(len(layout.names)))
    try:
        return not _read(database, file, layout).aggregate(f"bool_or({cells})").fetchall()[0][0]
    except duckdb.InvalidInputException:
        return False
