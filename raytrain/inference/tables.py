"""A table of results, encoded in parts wherever they are made, and written as they arrive."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from raytrain.messages import InputError, printable
from raytrain.storage import Location, atomic_write

SHEET_ROWS = 2**20 - 1  # under its header
_PROSE = ("title", "because_titles")  # IDs stay exactly as they are


def never_a_formula(texts: pd.DataFrame) -> dict[str, pd.Series]:
    """A spreadsheet would run a cell that begins like a formula, so such text gets a leading quote."""
    return {
        str(name): column for name, column in texts.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).items()
    }


@dataclass(frozen=True)
class TableWriter:
    """CSV on standard output, or the file's own format. A file appears only once it is whole."""

    target: Location | None

    @property
    def suffix(self) -> str:
        return PurePath(self.target.name).suffix.lower() if self.target else ""

    def encoded(self, part: pd.DataFrame) -> pa.Table | tuple[str, str]:
        if self.suffix in _WRITERS:
            return pa.Table.from_pandas(part, preserve_index=False)
        part = part.assign(**never_a_formula(part.filter(_PROSE)))
        return part[:0].to_csv(index=False), part.to_csv(index=False, header=False)

    def write(self, table: pd.DataFrame) -> None:
        self.write_encoded([self.encoded(table)])

    def write_encoded(self, parts: Iterable[Any]) -> None:
        if self.target is None:
            _write_csv(parts, sys.stdout)
            return
        with atomic_write(self.target) as path:
            if self.suffix in _WRITERS:
                first = next(tables := iter(parts))
                _WRITERS[self.suffix](first.schema, chain([first], tables), path)
                return
            with path.open("w", encoding="utf-8", newline="") as file:
                _write_csv(parts, file)


def _write_csv(parts: Iterable[tuple[str, str]], file: TextIO) -> None:
    for number, (header, lines) in enumerate(parts):
        text = lines if number else header + lines
        file.write(printable(text) if file.isatty() else text)


def _write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], path: Path) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_xlsx(schema: pa.Schema, tables: Iterable[pa.Table], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, printable(value))
        text.data_type, text.number_format = "s", "@"  # neither a formula, nor a number once it is edited
        return text

    kept, rows = [], 0
    for table in tables:
        kept.append(table)
        if (rows := rows + len(table)) > SHEET_ROWS:
            raise InputError(
                f"{path.name}: a sheet holds at most {SHEET_ROWS:,} rows. Write .csv or .parquet."
            )
    sheet = (book := Workbook(write_only=True)).create_sheet("raytrain")
    sheet.append(schema.names)
    for row in chain.from_iterable(table.to_pylist() for table in kept):
        sheet.append(list(map(cell, row.values())))
    book.save(path)


_WRITERS = {".parquet": _write_parquet, ".xlsx": _write_xlsx}
