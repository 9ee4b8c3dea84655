"""A file of any supported kind, opened as DuckDB's table of its cells."""

import glob
import io
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd

from raytrain.data.catalogue import UNREADABLE, open_lines
from raytrain.data.sources import file_format
from raytrain.messages import InputError

MAX_LINE_BYTES = 16 * 2**20
MAX_PACKING = 500  # how many times smaller an archive may be than its content; text packs about 4 to 1
_CSV = f"header = false, all_varchar = true, quote = '\"', comment = '', max_line_size = {MAX_LINE_BYTES}"


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, UnicodeError, LookupError, ValueError, *UNREADABLE) as error:
        cause = " ".join(str(error).split("\n\n")[0].split())
        cause = cause if len(cause) < 400 else f"{cause[:150]} ... {cause[-200:]}"
        miscoded = isinstance(error, UnicodeError) or any(
            word in cause.lower() for word in ("utf-8", "unicode")
        )
        fix = "Name its encoding with --encoding, such as cp1252 or utf-16." if miscoded else "Is it whole?"
        raise InputError(f"{name} cannot be read: {cause.rstrip('.')}. {fix}") from None


def parts(file: Path, encoding: str | None) -> Iterator[tuple[str, Path]]:
    """The file, or each one in an archive: its name for messages, and its JSON, CSV or Parquet in UTF-8."""
    with TemporaryDirectory() as folder, naming_faults(str(file)):
        for name, part in _unpacked(file, Path(folder)):
            if not part.stat().st_size:
                raise InputError(f"{name} is empty.")
            yield name, _readable(name, part, encoding, Path(folder))


def _unpacked(file: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    if file_format(file) in ("zip", "xlsx"):
        with zipfile.ZipFile(file) as archive:
            if (
                sum(member.file_size for member in archive.filelist)
                > MAX_PACKING * file.stat().st_size + 2**24
            ):
                raise InputError(f"{file} unpacks to over {MAX_PACKING} times its size. Unpack it yourself.")
            if file_format(file) == "zip":
                members = [n for n in sorted(archive.namelist()) if _is_data(Path(n))]
                if not members:
                    raise InputError(f"{file} holds no JSON, CSV, Parquet or xlsx file.")
                yield from ((f"{file}/{n}", Path(archive.extract(n, folder / "unpacked"))) for n in members)
                return
    yield str(file), file


def _is_data(member: Path) -> bool:
    return file_format(member) not in (None, "zip") and not member.name.lower().startswith((".", "readme"))


def _readable(name: str, file: Path, encoding: str | None, folder: Path) -> Path:
    if file_format(file) == "xlsx":
        sheet = pd.read_excel(file, engine="openpyxl", header=None, dtype=str, keep_default_na=False)
        sheet.to_csv(copy := folder / "sheet.csv", header=False, index=False)
        return copy
    if file_format(file) == "parquet":
        return file
    # Always through Python: DuckDB reads a gzip file that was cut short as if it ended there.
    copy = folder / f"text{Path(file.name.lower().removesuffix('.gz')).suffix}"
    with open_lines(file) as raw, copy.open("w", encoding="utf-8") as out:
        text = io.TextIOWrapper(raw, encoding or "utf-8-sig")
        start = text.read(1000).removeprefix("\ufeff")
        if start.lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
            raise InputError(f"{name} is a web page, not data. Download the file again.")
        out.write(start)
        shutil.copyfileobj(text, out, 2**20)
    return copy


def cells(database: duckdb.DuckDBPyConnection, file: Path) -> duckdb.DuckDBPyRelation:
    """A CSV's cells are all text, with its header among them. Other formats name their own columns."""
    path = glob.escape(str(file))
    if file_format(file) == "parquet":
        return database.read_parquet(path)
    if file_format(file) == "json":
        # The whole file is sampled, since rows leave out the keys that they have no value for.
        return database.read_json(
            path,
            sample_size=-1,
            maximum_depth=1,
            map_inference_threshold=-1,
            maximum_object_size=MAX_LINE_BYTES,
        )
    return database.sql(f"from read_csv({duckdb.ConstantExpression(path)}, {_CSV})")


def lines_passed_over(database: duckdb.DuckDBPyConnection, file: Path) -> int:
    """DuckDB takes all lines above a wider one for a title, even if they are most of the file."""
    [(skipped,)] = database.execute(
        f"select SkipRows from sniff_csv(?, {_CSV})", [glob.escape(str(file))]
    ).fetchall()
    return skipped
