"""A prepared corpus: numbered rows, and the flat arrays in which their text is looked up."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel
from safetensors.numpy import load_file, save
from scipy import sparse

from raytrain.settings import CorpusSettings
from raytrain.storage import naming_damage, read_manifest, write_manifest

SPLITS = ("train", "valid", "test")
_NAMES = ("users", "items", "words")
_FEATURES = "features.safetensors"


class Rows(NamedTuple):
    user: np.ndarray
    item: np.ndarray
    review: np.ndarray  # the row's own review, which its histories hide; 0 if no history can hold it
    rating: np.ndarray
    time: np.ndarray  # in seconds, or NaN

    @classmethod
    def joined(cls, *parts: "Rows") -> "Rows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def unrated(cls, user: np.ndarray, item: np.ndarray) -> "Rows":
        """Pairs with no review to hide."""
        return cls(user, item, np.zeros(len(user), np.int32), *np.full((2, len(user)), np.nan))

    @property
    def size(self) -> int:
        return len(self.user)

    def take(self, positions: np.ndarray | slice) -> "Rows":
        return Rows(*(column[positions] for column in self))


class Text(NamedTuple):
    """Two ragged arrays: the words of each review, and the reviews of each user and then each item."""

    tokens: np.ndarray
    token_offsets: np.ndarray
    history: np.ndarray  # latest first
    history_offsets: np.ndarray

    def word_counts(self, reviews: np.ndarray, vocabulary: int) -> sparse.csr_array:
        """How often each of the reviews uses each word."""
        uses = np.ones(len(self.tokens), np.float32), self.tokens, self.token_offsets
        counts = sparse.csr_array(uses, (len(self.token_offsets) - 1, vocabulary))[reviews]
        counts.sum_duplicates()
        return counts


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each pair of numbers."""
    return first.astype(np.int64) << 32 | second


class Metadata(BaseModel):
    fingerprint: str  # of the data and of all that shaped this corpus
    settings: CorpusSettings
    generated: bool
    # Numbers 1 to these occur in training. Held-out users and items follow; 0 is anyone else.
    known_users: int
    known_items: int
    # Of the training ratings, unless the scale was given.
    lowest: float
    highest: float
    mean: float
    spread: float
    notes: list[str]  # how many rows each rule touched
    own_split: bool | None = None  # whether the data gave the split; unknown before format 3
    # As the user gave them, for reading new reviews.
    scale_is_given: bool = False
    anonymous: tuple[str, ...] = ()

    def clip(self, ratings: np.ndarray) -> np.ndarray:
        return ratings.clip(self.lowest, self.highest)


@dataclass(frozen=True)
class Corpus:
    metadata: Metadata
    train: Rows
    valid: Rows
    test: Rows
    users: pa.Array  # the ID of each number
    items: pa.Array
    words: pa.Array
    text: Text | None
    raw_text: pa.ChunkedArray | None  # how each review begins, as it was written
    vectors: np.ndarray | None  # pretrained, a row for each word
    # By split: held-out rows that are copies of a review in an earlier split. They choose and score nothing.
    excluded: Mapping[str, Rows] = field(default_factory=dict)
    fitted: Rows | None = None  # once new reviews have been added, the training rows as they were
    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # one model's derived features

    def interactions(self, rows: Rows) -> sparse.csr_array:
        """A matrix of users by items that holds, for each row, one more than its review's number."""
        return sparse.csr_array((rows.review + 1, (rows.user, rows.item)), (len(self.users), len(self.items)))

    def rows_digest(self) -> str:
        """Changes with any ID, rating, word or row's split, but not with an array's type."""
        hashed = hashlib.sha256()
        for rows in (self.train, self.valid, self.test):
            hashed.update(f"{rows.size} rows".encode())
            for column in rows[:4]:
                hashed.update(column.astype("<f8").data)
        for name in _NAMES:
            hashed.update("\0".join(getattr(self, name).to_pylist()).encode())
        return hashed.hexdigest()[:16]

    def review_parties(self) -> tuple[np.ndarray, np.ndarray]:
        """The user and the item of each review. Of several items that share one, the lowest-numbered."""
        assert self.text is not None
        rows = self.all_rows()
        rows = rows.take(np.lexsort([rows.item, rows.review]))
        first = rows.take(np.flatnonzero(np.diff(rows.review, prepend=0)))
        # A review that a newer one replaced keeps its number, and has no row.
        user, item = np.zeros((2, len(self.text.token_offsets) - 1), np.int64)
        user[first.review], item[first.review] = first.user, first.item
        return user, item

    def counts(self) -> dict[str, int]:
        splits = {split: getattr(self, split).size for split in SPLITS}
        parties = {"users": len(self.users) - 1, "items": len(self.items) - 1}
        return (
            parties
            | {"reviews": sum(rows.size for rows in self._parts().values())}
            | splits
            | {"words": len(self.words) - 2}
        )

    def keeping(self, *parts: str) -> Self:
        """With only the named ones of its large, optional parts."""
        dropped: dict[str, Any] = {
            part: None for part in ("text", "raw_text", "vectors") if part not in parts
        }
        return replace(self, **dropped)

    def all_rows(self) -> Rows:
        return Rows.joined(*self._parts().values())

    def as_given(self) -> Self:
        """With the excluded rows back in their splits."""
        whole: dict[str, Any] = {
            part: Rows.joined(getattr(self, part), rows) for part, rows in self.excluded.items()
        }
        return replace(self, excluded={}, **whole)

    def _parts(self) -> dict[str, Rows]:
        excluded = {f"{split}_excluded": rows for split, rows in self.excluded.items()}
        return {split: getattr(self, split) for split in SPLITS} | excluded

    def readable_rows(self) -> Rows:
        """The rows that users' histories are made of. Only the users split has held-out ones among them."""
        held_out = [self.valid, self.test] if self.metadata.settings.split == "users" else []
        return Rows.joined(self.train, *held_out) if held_out else self.train

    def save(self, folder: Path) -> None:
        write_manifest(folder / "corpus.json", self.metadata.model_dump())
        for name, rows in self._parts().items():
            pq.write_table(pa.table(rows._asdict()), folder / f"{name}.parquet")
        for name in _NAMES:
            pq.write_table(pa.table({name: getattr(self, name)}), folder / f"{name}.parquet")
        if self.raw_text is not None:
            pq.write_table(pa.table({"wording": self.raw_text}), folder / "wording.parquet")
        arrays = self.text._asdict() if self.text else {}
        vectors = {} if self.vectors is None else {"vectors": self.vectors}
        (folder / "arrays.safetensors").write_bytes(save(arrays | vectors))
        if self.features:
            write_features(folder / _FEATURES, self.features)

    @classmethod
    def load(cls, folder: Path, fix: str = "Restore it from a copy.") -> Self:
        """`fix` is the advice for a damaged file."""

        def column(name: str) -> pa.ChunkedArray:
            with naming_damage(file := folder / f"{name}.parquet", fix):
                return pq.ParquetFile(file).read()[name]

        def rows(name: str) -> Rows:
            with naming_damage(file := folder / f"{name}.parquet", fix):
                table = pq.ParquetFile(file).read()
                columns = {key: table[key].to_numpy() for key in table.column_names}
                return Rows(**{"time": np.full(len(table), np.nan)} | columns)  # 0.2.0 kept no times

        with naming_damage(file := folder / "corpus.json", fix):
            metadata = Metadata.model_validate(read_manifest(file))
        train, valid, test = map(rows, SPLITS)
        excluded = {s: rows(f"{s}_excluded") for s in SPLITS if (folder / f"{s}_excluded.parquet").exists()}
        users, items, words = (column(name).combine_chunks() for name in _NAMES)
        with naming_damage(file := folder / "arrays.safetensors", fix):
            arrays = load_file(file)
            vectors, text = arrays.pop("vectors", None), Text(**arrays) if arrays else None
        raw_text = column("wording") if (folder / "wording.parquet").exists() else None
        features = read_features(folder / _FEATURES, fix) if (folder / _FEATURES).exists() else {}
        return cls(
            metadata,
            train,
            valid,
            test,
            users,
            items,
            words,
            text,
            raw_text,
            vectors,
            excluded,
            None,
            features,
        )


def write_features(file: Path, features: Mapping[str, np.ndarray]) -> None:
    file.write_bytes(save({name: np.asarray(array, order="C") for name, array in features.items()}))


def read_features(file: Path, fix: str) -> dict[str, np.ndarray]:
    import safetensors.torch  # which maps the file into memory, where the numpy reader would copy it

    with naming_damage(file, fix):
        return {name: tensor.numpy() for name, tensor in safetensors.torch.load_file(file).items()}
