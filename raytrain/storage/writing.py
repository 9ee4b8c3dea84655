"""Writes that a kill cannot leave half done."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from raytrain.messages import InputError
from raytrain.storage.places import Place
from raytrain.storage.s3 import S3Path

PARTIAL = ".partial-"
# S3 cannot rename a folder. Its manifest holds this until all its other files have arrived.
INCOMPLETE = b"incomplete"
_MANIFESTS = ("model.json", "corpus.json")


@contextmanager
def staged(target: Place) -> Iterator[Path]:
    """Yields a local path for a file or a folder, which replaces `target` once it is complete."""
    if isinstance(target, S3Path):
        with TemporaryDirectory() as folder:
            yield Path(folder, target.name)
            upload(Path(folder, target.name), target)
        return
    stage = target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}")
    new = stage / "new" / target.name
    try:
        new.parent.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}. Choose another place.") from None
    try:
        yield new
        if new.is_dir() and target.is_dir():
            target.rename(stage / "old")
        new.replace(target)
    finally:
        shutil.rmtree(stage)


def upload(local: Path, target: S3Path) -> None:
    if local.is_file():
        target.upload(local)
        return
    files = {target / file.relative_to(local).as_posix(): file for file in local.rglob("*") if file.is_file()}
    [manifest] = (target / name for name in _MANIFESTS if (local / name).exists())
    manifest.write_bytes(INCOMPLETE)
    for stale in target.contents().keys() - files.keys():
        stale.unlink()
    for remote in sorted(files, key=lambda remote: remote == manifest):
        remote.upload(files[remote])


def write(target: Place, content: str | bytes) -> None:
    content = content.encode() if isinstance(content, str) else content
    if isinstance(target, S3Path):
        target.write_bytes(content)
        return
    with staged(target) as path:
        path.write_bytes(content)


def remove(target: Place) -> None:
    """Removes a file or a folder, if it is there."""
    if isinstance(target, S3Path):
        for file in (*target.contents(), target):
            file.unlink()
    elif target.is_dir():
        shutil.rmtree(target)
    else:
        target.unlink(missing_ok=True)
