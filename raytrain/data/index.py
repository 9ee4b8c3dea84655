"""From IDs to a corpus's numbers, at a cost that does not depend on the corpus's size."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.corpus import Corpus, Rows
from raytrain.data.reading.values import WHOLE_FLOAT, as_text, as_whole
from raytrain.messages import InputError


class IdIndex:
    """The users' or the items' IDs. Where the exact ID is unknown, 100 and 100.0 are the same one."""

    def __init__(self, ids: pa.Array) -> None:
        self.exact = _hashed(ids)
        self.floats = np.flatnonzero(pc.match_substring_regex(ids, f"^{WHOLE_FLOAT}$"))
        plain = as_whole(ids.take(self.floats).to_pandas()).drop_duplicates()
        self.floats, self.plain = np.append(self.floats[plain.index], 0), _hashed(pa.array(plain))

    def numbers(self, ids: pd.Series) -> np.ndarray:
        """Each ID's number, or 0."""
        numbers = self.exact.get_indexer(pd.Index(ids, dtype=object))
        if (unknown := numbers < 0).any():
            plain = pd.Index(as_whole(ids[unknown]), dtype=object)
            found = self.exact.get_indexer(plain)
            numbers[unknown] = np.where(found < 0, self.floats[self.plain.get_indexer(plain)], found)
        return numbers.astype(np.int32)


class CorpusIndex:
    def __init__(self, corpus: Corpus) -> None:
        self.ids = {"user": IdIndex(corpus.users), "item": IdIndex(corpus.items)}
        self.interactions = corpus.interactions(corpus.all_rows())

    def numbers(self, role: str, ids: pd.Series) -> np.ndarray:
        """Each user's or item's number, or 0."""
        if (ids := as_text(ids)).isna().any():
            raise InputError(f"Every row needs a {role} ID.")
        return self.ids[role].numbers(ids)

    def rows(self, users: pd.Series, items: pd.Series) -> Rows:
        """Rows to predict. A pair of the corpus has its own review hidden, as it had in training."""
        rows = Rows.unrated(self.numbers("user", users), self.numbers("item", items))
        if not rows.size:
            return rows
        return rows._replace(review=(self.interactions[rows.user, rows.item] - 1).clip(min=0))


def _hashed(ids: pa.Array) -> pd.Index:
    index = pd.Index(ids.to_numpy(zero_copy_only=False), dtype=object)
    index.get_indexer(index[:1])  # pandas builds its hash table at the first look-up
    return index
