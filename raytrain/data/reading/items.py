"""Files about items: their titles and descriptions, and lists of their IDs."""

import html
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from raytrain.data.blocks import map_here
from raytrain.data.reading.columns import NAMES, MissingColumnError, OneColumnError, plain_name
from raytrain.data.reading.readers import map_ids
from raytrain.data.reading.shards import read_shards
from raytrain.data.reading.tables import TableReader
from raytrain.data.reading.values import trimmed
from raytrain.messages import InputError, printable, say
from raytrain.settings import ReadOptions
from raytrain.storage import Location

TITLE_LETTERS, TEXT_LETTERS = 300, 10_000
_ID_NAMES = (*NAMES["item"], "id", "sku", "handle")
_TITLE_NAMES = ("title", "name", "producttitle", "productname", "booktitle", "movietitle", "itemname")
_NOT_DESCRIPTIONS = ("url", "link", "image", "video", "price", "count")  # as a part of a column's name


class _ItemReader(TableReader):
    def roles(self, name: str, names: Sequence[str], has_header: bool) -> dict[str, str]:
        """Each column that describes the item is a role of its own."""
        plain = {plain_name(column): column for column in reversed(names) if column}
        roles: dict[str, str] = {}
        for role, known in {
            "item": _ID_NAMES,
            "title": _TITLE_NAMES,
            "year": ("year", "releaseyear"),
        }.items():
            if found := [key for key in known if key in plain]:
                roles[role] = plain.pop(found[0])
        if "item" not in roles:
            raise InputError(
                f"{name}: no item column among {', '.join(names)}. Head the items' IDs with `item`."
            )
        others = [
            column for key, column in plain.items() if not any(part in key for part in _NOT_DESCRIPTIONS)
        ]
        return roles | {f"text {number}": column for number, column in enumerate(reversed(others))}


def read_items(files: Sequence[Location], encoding: str | None) -> pd.DataFrame:
    """`item`, `title` and `text`, which is the title and all the other columns. An item's last row counts.

    A title that several items share gets the year, if there is one.
    """
    reader, blocks = _ItemReader(ReadOptions(encoding=encoding), ("item",), ("item",)), []
    for _, block in read_shards(files, reader, _described, map_here, say):
        if isinstance(block, InputError):
            raise block
        blocks.append(block)
    table = pd.concat(blocks).dropna(subset="item").drop_duplicates("item", keep="last", ignore_index=True)
    ambiguous = table.title.duplicated(keep=False) & (table.title != "") & ((year := table.pop("year")) != "")
    return table.assign(title=table.title.mask(ambiguous, table.title + " (" + year + ")"))


def _described(cells: pd.DataFrame) -> pd.DataFrame:
    cells = trimmed(cells)
    title, year = (
        cells.get(role, pd.Series("", cells.index, "str")).fillna("") for role in ("title", "year")
    )
    text = title.str.cat(cells.filter(regex="^(text|year)").assign(end=""), " ", na_rep="").str[:TEXT_LETTERS]
    title = title.str[:TITLE_LETTERS].map(lambda line: printable(" ".join(html.unescape(line).split())))
    year = year.str.extract(r"(\d{4})", expand=False).fillna("")
    return pd.DataFrame({"item": cells["item"], "title": title.astype("str"), "text": text, "year": year})


def read_item_list(files: Sequence[Location], reading: ReadOptions, by_user: bool = False) -> pd.DataFrame:
    """An `item` column, which needs no header if it is alone. With `by_user`, also any `user` column."""

    def read(*roles: str, options: ReadOptions = reading) -> pd.DataFrame:
        return pd.concat(map_ids(files, options, roles), ignore_index=True)

    if by_user:
        with suppress(MissingColumnError):
            return read("user", "item")
    try:
        return read("item")
    except OneColumnError:
        return read("item", options=reading.model_copy(update={"columns": {"item": "1"}}))
