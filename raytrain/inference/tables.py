"""A table of results, encoded in parts wherever they are made, and written as they arrive."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from raytrain.storage import Location, atomic_write


@dataclass(frozen=True)
class TableWriter:
    """CSV on standard output, or the file's own format. A file appears only once it is whole."""

    target: Location | None

    @property
    def is_parquet(self) -> bool:
        return self.target is not None and PurePath(self.target.name).suffix.lower() == ".parquet"

    def encoded(self, part: pd.DataFrame) -> pa.Table | tuple[str, str]:
        if self.is_parquet:
            return pa.Table.from_pandas(part, preserve_index=False)
        return part[:0].to_csv(index=False), part.to_csv(index=False, header=False)

    def write(self, table: pd.DataFrame) -> None:
        self.write_encoded([self.encoded(table)])

    def write_encoded(self, parts: Iterable[Any]) -> None:
        if self.target is None:
            _write_csv(parts, sys.stdout)
            return
        with atomic_write(self.target) as path:
            if not self.is_parquet:
                with path.open("w", encoding="utf-8", newline="") as file:
                    _write_csv(parts, file)
                return
            first = next(tables := iter(parts))
            with pq.ParquetWriter(path, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)


def _write_csv(parts: Iterable[tuple[str, str]], file: TextIO) -> None:
    for number, (header, lines) in enumerate(parts):
        file.writelines([lines] if number else [header, lines])
