"""Which of a file's columns plays which role."""

import re
from collections.abc import Mapping, Sequence

from raytrain.messages import InputError, unknown

# Best name first, in lower case and without separators: ours, Amazon's, Yelp, Kaggle.
NAMES = {
    "user": ("user", "reviewerid", "userid", "customerid"),
    "item": ("item", "itemid", "parentasin", "asin", "businessid", "productid"),
    "rating": ("rating", "overall", "stars", "score", "starrating"),
    "text": ("text", "reviewtext", "review", "reviewbody"),
    "summary": ("summary", "title", "reviewheadline"),
    "time": ("time", "unixreviewtime", "timestamp", "date", "reviewdate", "reviewtime"),
    "split": ("split",),
}
HEADERLESS = ("user", "item", "rating", "time")


def recognised(names: Sequence[str]) -> int:
    return sum(any(_plain(name) in known for known in NAMES.values()) for name in names)


def find_header(
    top: list[list[str]], given: Mapping[str, str], required: Sequence[str]
) -> tuple[list[str], bool, int]:
    """A CSV's column names, whether a row gives them, and the rows above its data. A title may come first."""
    rows = [[cell.strip() for cell in row] for row in top]
    full = [(number, row) for number, row in enumerate(rows) if sum(map(bool, row)) >= len(required)]
    known = {
        _plain(name)
        for role in required
        for name in (*NAMES[role], given.get(role, ""))
        if not name.isdecimal()
    }
    placed = all(given.get(role, "").isdecimal() for role in required)
    rating = int(given["rating"]) - 1 if given.get("rating", "").isdecimal() else HEADERLESS.index("rating")
    for number, row in full:
        if known.intersection(map(_plain, filter(None, row))):
            return row, True, number + 1
        rated = re.fullmatch(r"[-+]?\d+([.,]\d*)?", "".join(row[rating : rating + 1]))
        if rated or (placed and "rating" not in required):
            if number == full[0][0]:
                return [str(position + 1) for position in range(len(row))], False, 0
            break
    number, row = full[0] if full else (0, rows[0] if rows else [])
    return row or [""], True, number + 1


def assign_roles(
    file: str, names: Sequence[str], has_header: bool, given: Mapping[str, str], required: Sequence[str]
) -> dict[str, str]:
    """Maps roles to column names. `given` holds names, positions from 1, or "" for a role to leave out."""
    chosen = {role: _column(file, names, role, name) for role, name in given.items()}
    if has_header:
        plain = {_plain(name): name for name in reversed(names)}
        guessed = {role: next((plain[n] for n in known if n in plain), None) for role, known in NAMES.items()}
    else:
        guessed = dict(zip(HEADERLESS, names, strict=False))
    unclaimed = {role: name for role, name in guessed.items() if name not in chosen.values()}
    roles = {role: name for role, name in (unclaimed | chosen).items() if name}
    for role in required:
        if role not in roles:
            among = ", ".join(names) if has_header else f"its {len(names)} unnamed columns"
            raise InputError(
                f"{file}: no {role} column among {among}. "
                f"Name it with --column {role}=NAME, or by its position from 1."
            )
    return roles


def _column(file: str, names: Sequence[str], role: str, name: str) -> str | None:
    if role not in NAMES:
        raise InputError(f"--column {role}={name}: {unknown('role', role, NAMES)}")
    if not name or name in names:
        return name or None
    if alike := [known for known in names if _plain(known) == _plain(name)]:
        return alike[0]
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    raise InputError(f"{file}: --column {role}={name}: {unknown('column', name, names)}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
