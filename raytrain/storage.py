"""Where results are kept, and how they are written so that a crash leaves no half of one."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from raytrain.messages import InputError, say

VERSION = "0.1.0"
FORMAT = 1  # of corpora, models and runs


def cache_folder() -> Path:
    return _setting("RAYTRAIN_CACHE", "~/.cache/raytrain")


def default_folder(label: str, identity: Any) -> Path:
    """Where a result goes without --out: the same folder whenever the command means the same."""
    return _setting("RAYTRAIN_RUNS", "~/raytrain-runs") / f"{label}-{digest(identity)[:8]}"


def _setting(variable: str, default: str) -> Path:
    return lasting(os.environ.get(variable) or default)


def local_path(path: str | Path) -> Path:
    if "://" in str(path):
        raise InputError(f"{path}: only local paths can be read and written. Give a file or a folder.")
    return Path(path).expanduser().resolve()


def lasting(path: str | Path) -> Path:
    """An absolute path for output. Ray deletes a job's working copy, so paths inside one are moved out."""
    absolute = local_path(path)
    for folder in absolute.parents:
        if folder.parent.name == "working_dir_files":
            moved = Path.home() / "raytrain-runs" / absolute.relative_to(folder)
            say(f"{path} is inside this job's temporary working copy; writing to {moved} instead.")
            return moved
    if absolute.parent.name == "working_dir_files":
        raise InputError(f"{path} is this job's temporary working copy. Give an absolute path.")
    return absolute


def digest(value: Any) -> str:
    """A short, stable name for JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a path for a file or a folder, which replaces `target` once it is complete."""
    stage = target.with_name(f".partial-{uuid.uuid4().hex[:8]}")
    try:
        stage.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}. Choose another place.") from None
    try:
        new = stage / "new" / target.name
        new.parent.mkdir()
        yield new
        if new.is_dir() and target.is_dir():
            target.rename(stage / "old")
        new.replace(target)
    finally:
        shutil.rmtree(stage)


def write(target: Path, content: str | bytes) -> None:
    with staged(target) as path:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second sweep out of a run's folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or give another --out."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}. Give another --out.") from None
    with lock:
        yield


def write_manifest(target: Path, content: dict[str, Any]) -> None:
    """Writes the JSON file that describes a corpus, a model or a run."""
    libraries = {name: version(name) for name in ("torch", "numpy", "pandas", "pyarrow", "numba")}
    stamp = {"format": FORMAT, "versions": {"raytrain": VERSION, **libraries}}
    write(target, json.dumps(stamp | content, indent=2) + "\n")


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        stored = content["format"]
    except FileNotFoundError:
        raise InputError(f"{path.parent} is not a {path.stem} folder: it has no {path.name}.") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it from a copy.") from None
    if stored != FORMAT:
        raise InputError(f"{path} has format {stored}, and this raytrain reads {FORMAT}. Upgrade raytrain.")
    return content


def check_replaceable(folder: Path, manifest: str) -> None:
    """Refuses a folder that holds anything but an earlier result of the same kind."""
    if (
        folder.exists()
        and not (folder / manifest).exists()
        and (folder.is_file() or any(folder.glob("[!.]*")))
    ):
        kind = Path(manifest).stem
        raise InputError(f"{folder} exists and is not a {kind} folder. Give a new or empty --out.")
