"""What `--items` says about the items. It changes no model, and is kept beside it."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from raytrain.data.index import IdIndex
from raytrain.data.reading.items import read_items
from raytrain.data.sources.resolve import data_files
from raytrain.messages import say
from raytrain.storage import Location, naming_damage, write

TITLES = "titles.parquet"


@dataclass(frozen=True, eq=False)
class ItemDetails:
    table: pd.DataFrame  # item, title and text

    @classmethod
    def read(cls, path: str | Path | Location, encoding: str | None = None) -> Self:
        return cls(read_items(data_files(path), encoding))

    @classmethod
    def stored(cls, folder: Location) -> Self | None:
        if not (folder / TITLES).exists():
            return None
        with naming_damage(folder / TITLES, "Remove it, and give --items again."):
            return cls(pd.read_parquet(io.BytesIO((folder / TITLES).read_bytes())))

    def save(self, folder: Location) -> None:
        write(folder / TITLES, self.table.to_parquet(index=False))

    def positions(self, ids: pd.Series) -> np.ndarray:
        """Each ID's row, or -1."""
        return self._index.numbers(ids.astype("str").str.strip()) - 1

    def titles(self, ids: pd.Series) -> pd.Series:
        """Empty for an item that has none."""
        return pd.Series(
            self.table.title.array.take(self.positions(ids), allow_fill=True, fill_value=""), ids.index
        )

    def names(self, ids: pd.Series) -> pd.Series:
        """Each item's title, or else its ID."""
        return (titles := self.titles(ids)).mask(titles == "", ids)

    def say_coverage(self, name: str, items: pa.Array) -> None:
        count, known = len(items) - 1, (self.positions(items[1:].to_pandas()) >= 0).sum()
        say(f"{name}: --items has {known:,} of its {count:,} items, and {len(self.table) - known:,} others.")

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(pa.array(["", *self.table["item"]]))


def with_titles(table: pd.DataFrame, details: ItemDetails | None) -> pd.DataFrame:
    """With `title` after `item`."""
    if details:
        table.insert(list(table).index("item") + 1, "title", details.titles(table["item"]))
    return table
