"""A file of any supported kind, unpacked and decoded."""

import io
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd

from raytrain.data.compression import UNREADABLE, open_lines
from raytrain.data.sources.resolve import file_format, shards_among
from raytrain.messages import InputError
from raytrain.storage.disks import is_disk_full, temporary_folder

MAX_LINE_BYTES = 16 * 2**20
MAX_PACKING = 500  # how many times smaller an archive may be than its content; text packs about 4 to 1


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, UnicodeError, LookupError, ValueError, *UNREADABLE) as error:
        if is_disk_full(error):
            raise
        cause = " ".join(str(error).split("\n\n")[0].split())
        cause = re.sub(r' in file "[^"]*"', "", cause)  # DuckDB names the decoded copy
        cause = cause if len(cause) < 400 else f"{cause[:150]} ... {cause[-200:]}"
        miscoded = isinstance(error, UnicodeError) or re.search("utf-8|unicode|encoding", cause.lower())
        fix = "Name its encoding with --encoding, such as cp1252 or utf-16." if miscoded else "Is it whole?"
        raise InputError(f"{name} cannot be read: {cause.rstrip('.')}. {fix}") from None


def parts(file: Path, encoding: str | None, note: Callable[[str], None]) -> Iterator[tuple[str, Path]]:
    """The file, or each one in an archive: its name for messages, and its JSON, CSV or Parquet in UTF-8."""
    with temporary_folder() as folder, naming_faults(str(file)):
        for name, part in _unpacked(file, folder, note):
            if not part.stat().st_size:
                raise InputError(f"{name} is empty.")
            if file_format(part) == "xlsx":
                yield name, _first_sheet(part, folder, note)
            else:
                yield name, _as_utf8(name, part, encoding, folder)


def _unpacked(file: Path, folder: Path, note: Callable[[str], None]) -> Iterator[tuple[str, Path]]:
    whole = file
    if file.suffix.lower() == ".gz" and file_format(file) not in ("csv", "json"):
        with open_lines(file) as packed, (whole := folder / file.stem).open("wb") as out:
            shutil.copyfileobj(packed, out)
    if file_format(file) != "zip":
        yield str(file), whole
        return
    with _bounded_archive(whole) as archive:
        members = shards_among(str(file), [name for name in archive.namelist() if name[-1] != "/"], note)
        for member in members:
            try:
                part = Path(archive.extract(member, folder / "unpacked"))
            except RuntimeError:
                cause = "has a password, or an unusual compression"
                raise InputError(f"{file} {cause}. Unpack it yourself.") from None
            if file_format(part) == "zip":
                raise InputError(f"{file} holds another archive, {member}. Unpack it yourself.")
            yield f"{file}/{member}", part


def _bounded_archive(file: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    if sum(member.file_size for member in archive.filelist) > MAX_PACKING * file.stat().st_size + 2**24:
        archive.close()
        raise InputError(f"{file} unpacks to over {MAX_PACKING} times its size. Unpack it yourself.")
    return archive


def _first_sheet(file: Path, folder: Path, note: Callable[[str], None]) -> Path:
    _bounded_archive(file).close()  # a workbook is a zip
    with pd.ExcelFile(file, engine="openpyxl") as book:
        first, *others = book.sheet_names
        sheet = pd.read_excel(book, first, header=None, dtype=str, keep_default_na=False)
    if others:
        note(f"Only the sheet {first} is read, and not {', '.join(map(str, others))}.")
    sheet.to_csv(copy := folder / "sheet.csv", header=False, index=False, lineterminator="\n")
    return copy


def _as_utf8(name: str, file: Path, encoding: str | None, folder: Path) -> Path:
    if file_format(file) == "parquet":
        return file
    # Always through Python: DuckDB reads a gzip file that was cut short as if it ended there.
    copy = folder / f"text{Path(file.name.lower().removesuffix('.gz')).suffix}"
    with open_lines(file) as raw, copy.open("w", encoding="utf-8", newline="\n") as out:
        text = io.TextIOWrapper(raw, encoding or "utf-8-sig")
        start = text.read(1000).removeprefix("\ufeff")
        if start.lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
            raise InputError(f"{name} is a web page, not data. Download the file again.")
        if "\0" in start[:4]:
            raise UnicodeError("it has null bytes, as UTF-16 does")
        out.write(start)
        shutil.copyfileobj(text, out, 2**20)
    return copy
