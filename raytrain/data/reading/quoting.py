"""CSV that is not plain RFC 4180: other kinds of quoting, stray quotes and ragged rows.

Each kind of quoting is tried, and the one that explains the most lines wins. After a bad row, reading goes on
from the next line, so a stray quote never takes good rows with it, and every line is either kept or reported.
"""

import csv
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from raytrain.data.reading.formats import MAX_LINE_BYTES

_UNIT_SEPARATOR = "\x1f"  # stands for a separator of two characters, which the csv module does not take
_DOUBLED: dict[str, Any] = {"strict": True}
_ESCAPED: dict[str, Any] = {"strict": True, "escapechar": "\\"}  # Spark's, and MySQL's
_UNQUOTED: dict[str, Any] = {"quoting": csv.QUOTE_NONE}  # a row is a line, and a quote is a letter


class Layout(NamedTuple):
    separator: str
    names: list[str]
    has_header: bool
    lines_above: int


class BadLine(NamedTuple):
    number: int
    fault: str


class _Record(NamedTuple):
    cells: list[str] | BadLine
    doubt: int  # how many of its lines speak against the kind of quoting that it was read with


def standardise(file: Path, layout: Layout) -> tuple[Path, list[BadLine]]:
    """The good rows as standard CSV with no header, and the bad ones."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    best: tuple[Path, list[BadLine]] = file, []
    least_doubt = math.inf
    for number, dialect in enumerate(_dialects(file, layout)):
        copy, bad_lines, doubt = file.with_name(f"standard-{number}.csv"), [], 0
        with file.open(encoding="utf-8", newline="\n") as lines, copy.open("w", encoding="utf-8") as out:
            writer = csv.writer(out, lineterminator="\n")
            for record in _records(lines, layout, dialect):
                if (doubt := doubt + record.doubt) >= least_doubt:
                    break
                if isinstance(record.cells, BadLine):
                    bad_lines.append(record.cells)
                else:
                    writer.writerow(record.cells)
        if doubt < least_doubt:
            best, least_doubt = (copy, bad_lines), doubt
        if not least_doubt:
            break
    return best


def _dialects(file: Path, layout: Layout) -> list[dict[str, Any]]:
    """In the order in which they win a tie."""
    with file.open(encoding="utf-8") as lines:
        escaped = {match[0] for line in lines if "\\" in line for match in re.finditer(r"(?s)\\.", line)}
    only_escapes = escaped <= {f"\\{letter}" for letter in f'"\\\n{layout.separator}'}
    quoted = [_DOUBLED] if not escaped else [_ESCAPED, _DOUBLED] if only_escapes else [_DOUBLED, _ESCAPED]
    plain_tsv = layout.separator == "\t" and not (escaped and only_escapes)
    return [_UNQUOTED, *quoted] if plain_tsv else [*quoted, _UNQUOTED]


def _records(lines: Iterable[str], layout: Layout, dialect: dict[str, Any]) -> Iterator[_Record]:
    columns = len(layout.names)
    separator = layout.separator if len(layout.separator) == 1 else _UNIT_SEPARATOR
    numbered = islice(enumerate(lines, 1), layout.lines_above, None)
    taken: list[tuple[int, str]] = []  # the lines of the record that is being read
    returned: deque[tuple[int, str]] = deque()  # those that a bad record has given back

    def next_line() -> str | None:
        if line := returned.popleft() if returned else next(numbered, None):
            taken.append(line)
        return line and line[1].replace(layout.separator, separator)

    while True:
        reader = csv.reader(iter(next_line, None), delimiter=separator, skipinitialspace=True, **dialect)
        cells: list[str] = []
        try:
            for cells in reader:
                while len(cells) > columns and not cells[-1].strip():
                    cells.pop()
                rows_inside = sum(text.count(layout.separator) >= columns - 1 for _, text in taken[1:])
                if len(cells) == columns:
                    yield _unquoted(cells, separator) if dialect is _UNQUOTED else _Record(cells, rows_inside)
                elif rows_inside:
                    raise csv.Error("a quote is not closed")
                elif any(map(str.strip, cells)):
                    fault = f"expected {columns} cells, found {len(cells)}"
                    yield _Record(BadLine(taken[0][0], fault), len(taken))
                taken.clear()
            return
        except csv.Error as error:
            too_long = "limit" in str(error) and len(taken) == 1
            fault = "it is over 16 MB" if too_long else "a quote is not closed"
            yield _Record(BadLine(taken[0][0], fault), 1)
            returned.extendleft(reversed(taken[1:]))
            taken.clear()


def _unquoted(cells: list[str], separator: str) -> _Record:
    """A cell that is properly quoted loses its quotes. Only a TSV is expected to have one that is not."""
    stray = False
    for position, cell in enumerate(cells):
        if cell[:1] == '"' and re.fullmatch(r'"([^"]|"")*"', cell):
            cells[position] = cell[1:-1].replace('""', '"')
        elif cell[:1] == '"':
            stray = separator != "\t"
    return _Record(cells, int(stray))
