"""The data sets and word vectors that are known by name, and their download."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import yaml
from tqdm import tqdm

from raytrain.data.lines import UNREADABLE, open_lines
from raytrain.messages import InputError, say
from raytrain.settings import Checked
from raytrain.storage import Place, cache_folder, cached, write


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


def fetch(entry: Entry) -> Path:
    """The entry's file in the cache, downloaded if it is not there, and checked either way."""
    name = entry.url.rsplit("/", 1)[-1]
    mirror = os.environ.get("RAYTRAIN_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}" if mirror else entry.url
    checked: set[str] = set()  # by signature, which a move into the cache keeps

    def download(partial: Path) -> None:
        with _naming_the_fix("Could not download", url, cache_folder() / "downloads" / name):
            _download(url, partial)
            _check(partial, entry)
        checked.add(_signature(partial))

    path = cached(f"downloads/{name}", download)
    # A file that was put there by hand is checked too, once.
    receipt = path.with_name(f".{entry.member or name}.checked")
    signature = _signature(path)
    if receipt.exists() and receipt.read_text() == signature:
        return path
    if signature not in checked:
        with _naming_the_fix(f"{path} is not a whole copy of", url, path):
            _check(path, entry)
    write(receipt, signature)
    return path


@contextmanager
def _naming_the_fix(fault: str, url: str, home: Place) -> Iterator[None]:
    try:
        yield
    except (*UNREADABLE, HTTPException, ValueError) as error:
        fix = f"Save that file as {home} by hand, or set RAYTRAIN_MIRROR."
        raise InputError(f"{fault} {url} ({error}). {fix}") from None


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
