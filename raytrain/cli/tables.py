"""A command's table of results, written as it is made."""

import sys
from collections.abc import Iterable
from itertools import chain
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from raytrain.storage import Location, atomic_write


def write_table(parts: Iterable[pd.DataFrame], target: Location | None) -> None:
    """CSV on standard output, or the file's own format. A file appears only once it is whole."""
    if target is None:
        _write_csv(parts, sys.stdout)
        return
    with atomic_write(target) as path:
        if path.suffix.lower() != ".parquet":
            with path.open("w", encoding="utf-8", newline="") as file:
                _write_csv(parts, file)
            return
        tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
        first = next(tables)
        with pq.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


def _write_csv(parts: Iterable[pd.DataFrame], file: TextIO) -> None:
    for number, part in enumerate(parts):
        part.to_csv(file, index=False, header=number == 0)
