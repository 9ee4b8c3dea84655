"""One sweep at a time for each run. A lock ends with its holder, however that one dies."""

import _thread
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from threading import Event, Thread
from typing import Any

from filelock import FileLock, Timeout

from raytrain.messages import InputError, say
from raytrain.storage.places import Place
from raytrain.storage.s3 import S3Path

RENEW_SECONDS, EXPIRY_SECONDS = 3.0, 30.0


def locked(folder: Place) -> AbstractContextManager[Any]:
    if isinstance(folder, S3Path):
        return _leased(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise _taken(folder) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}. Give another --out.") from None


def _taken(folder: Place) -> InputError:
    return InputError(f"Another sweep is writing to {folder}. Wait for it, or give another --out.")


@contextmanager
def _leased(lock: S3Path) -> Iterator[None]:
    """The holder keeps rewriting the lock. One that stays the same has expired, whatever the clocks say."""
    tag, released, lost = _acquire(lock), Event(), Event()

    def renew() -> None:
        nonlocal tag
        while not released.wait(RENEW_SECONDS):
            try:
                with suppress(InputError):  # S3 may be out of reach for a moment
                    tag = lock.write_bytes(uuid.uuid4().bytes, IfMatch=tag)
            except (FileExistsError, FileNotFoundError):
                say(f"Another sweep has taken over {lock.parent}, so this one stops.")
                lost.set()
                _thread.interrupt_main()
                return

    renewer = Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        if not lost.is_set():
            lock.unlink()


def _acquire(lock: S3Path) -> str:
    tag = first = lock.tag()
    if first:
        say(f"{lock.parent} is locked. Waiting up to {EXPIRY_SECONDS:.0f} s to see if its sweep is alive.")
    deadline = time.monotonic() + EXPIRY_SECONDS
    while tag and time.monotonic() < deadline:
        time.sleep(RENEW_SECONDS / 3)
        if (tag := lock.tag()) not in (first, None):
            raise _taken(lock.parent)
    try:
        return lock.write_bytes(uuid.uuid4().bytes, **({"IfMatch": tag} if tag else {"IfNoneMatch": "*"}))
    except (FileExistsError, FileNotFoundError):
        raise _taken(lock.parent) from None
