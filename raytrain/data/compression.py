"""The lines of a file that may be compressed."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

UNREADABLE = (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile)


@contextmanager
def open_lines(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    if member:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            yield file
    else:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
