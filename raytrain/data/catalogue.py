"""The data sets and word vectors that are known by name, and their download."""

import gzip
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import IO, cast
from urllib.request import urlopen

import yaml
from tqdm import tqdm

from raytrain.messages import InputError, say
from raytrain.settings import Checked
from raytrain.storage import cache_folder, cached, write

UNREADABLE = (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile)


class Entry(Checked):
    url: str
    lines: int
    member: str | None = None  # the file to read, where the download is a zip archive


class Catalogue(Checked):
    data: dict[str, Entry]
    word_vectors: dict[str, Entry]


def catalogue() -> Catalogue:
    path = Path(os.environ.get("RAYTRAIN_CATALOGUE") or Path(__file__).with_name("catalogue.yaml"))
    return Catalogue.check(yaml.safe_load(path.read_bytes()), f"{path}: ")


@contextmanager
def open_lines(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    if member:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            yield file
    else:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)


def fetch(entry: Entry) -> Path:
    """The entry's file in the cache, downloaded if it is not there, and checked either way."""
    name = entry.url.rsplit("/", 1)[-1]
    mirror = os.environ.get("RAYTRAIN_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}" if mirror else entry.url

    checked = []

    def verified(path: Path, download: bool) -> None:
        try:
            if download:
                _download(url, path)
            _check(path, entry)
            checked.append(path)
        except (*UNREADABLE, HTTPException, ValueError) as error:
            what = "Could not download" if download else f"{path} is not a whole copy of"
            home = cache_folder() / "downloads" / name if download else path
            raise InputError(
                f"{what} {url} ({error}). Save that file as {home} by hand, or set RAYTRAIN_MIRROR."
            ) from None

    path = cached(f"downloads/{name}", lambda partial: verified(partial, download=True))
    # A file that was put there by hand is checked too, once.
    receipt = path.with_name(f".{entry.member or name}.checked")
    if not receipt.exists() or receipt.read_text() != _signature(path):
        if not checked:
            verified(path, download=False)
        write(receipt, _signature(path))
    return path


def _signature(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _download(url: str, path: Path) -> None:
    say(f"Downloading {url}")
    with urlopen(url, timeout=60) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0)) or None
        with tqdm.wrapattr(file, "write", total=size, desc=path.name, leave=False, disable=None) as counted:
            shutil.copyfileobj(response, counted)


def _check(path: Path, entry: Entry) -> None:
    with open_lines(path, entry.member) as file:
        lines = sum(1 for _ in file)
    if lines != entry.lines:
        raise ValueError(f"it has {lines:,} lines, not {entry.lines:,}")
