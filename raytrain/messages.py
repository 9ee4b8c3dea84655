"""What the program tells its user: errors, and progress on standard error."""

import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A fault in what the user gave. The message names the place, the cause and the fix."""


class NoResultError(Exception):
    """Training ran, but gave no model."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    fix = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
    return f"unknown {kind} {name!r}. {fix}"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def printable(text: str) -> str:
    """Without the characters that would command a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(message: str) -> None:
    # One write, so that lines from several threads stay whole.
    sys.stderr.write(printable(message) + "\n")
    sys.stderr.flush()
