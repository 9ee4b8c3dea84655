"""From IDs to a corpus's numbers, at a cost that does not depend on the corpus's size."""

import numpy as np
import pandas as pd
import pyarrow as pa

from raytrain.data.corpus import Corpus, Rows
from raytrain.data.reading.values import as_text
from raytrain.messages import InputError


class CorpusIndex:
    def __init__(self, corpus: Corpus) -> None:
        self.ids = {"user": _hashed(corpus.users), "item": _hashed(corpus.items)}
        self.interactions = corpus.interactions(corpus.all_rows())

    def numbers(self, role: str, ids: pd.Series) -> np.ndarray:
        """Each user's or item's number, or 0."""
        if (ids := as_text(ids)).isna().any():
            raise InputError(f"Every row needs a {role} ID.")
        return self.ids[role].get_indexer(pd.Index(ids, dtype=object)).clip(min=0).astype(np.int32)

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
