"""From a table of reviews to a Corpus. What a model can read is made from the training rows alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.building.repeats import latest_of_each_pair, same_review
from raytrain.data.building.splits import TEST, TRAIN, VALID, split_rows
from raytrain.data.building.tokens import tokenise
from raytrain.data.corpus import Corpus, Metadata, Rows, Text
from raytrain.settings import CorpusSettings

RAW_TEXT_LETTERS = 16  # kept for each word that a model reads


def build_corpus(
    name: str,
    table: pd.DataFrame,
    settings: CorpusSettings,
    fingerprint: str = "",
    generated: bool = False,
    all_rows: bool = False,
) -> Corpus:
    """With `all_rows`, as for a refit, every row is a training row."""
    rows_read = len(table)
    table = latest_of_each_pair(table, settings.split_seed)
    first_copy = same_review(table)
    split = np.full(len(table), TRAIN) if all_rows else split_rows(name, table, first_copy, settings)
    notes = _notes(rows_read, table, first_copy, split)

    training = _usable(split)
    user, users, known_users = _number(table.user, training)
    item, items, known_items = _number(table.item, training)
    # The users split scores a held-out user from their other reviews; nothing else reads held-out text.
    readable = training | (settings.split == "users")
    review, texts = number_reviews(table, readable)
    if settings.shuffle_reviews:
        texts = _shuffled(texts, review, split, settings.split_seed)
    counted = np.zeros(len(texts), bool)
    counted[review[training]] = True
    tokens, lengths, words = tokenise(texts, counted, settings.max_words)

    rows = Rows(user, item, review, table.rating.to_numpy(np.float64))
    mentions = mentions_of(rows, table.time.to_numpy(), lengths[review] > 0, training, len(users))
    text = Text(tokens, offsets(lengths), *histories(mentions, len(users) + len(items)))

    ratings = rows.rating[training]
    metadata = Metadata(
        fingerprint=fingerprint,
        settings=settings,
        generated=generated,
        known_users=known_users,
        known_items=known_items,
        lowest=ratings.min(),
        highest=ratings.max(),
        mean=ratings.mean(),
        spread=ratings.std() or 1.0,
        notes=notes,
    )
    train, valid, test = (rows.take(split == part) for part in (TRAIN, VALID, TEST))
    raw_text = beginnings(texts, settings.max_words)
    return Corpus(metadata, train, valid, test, users, items, words, text, raw_text, vectors=None)


def mentions_of(
    rows: Rows, time: np.ndarray, worded: np.ndarray, public: np.ndarray, first_item: int
) -> pd.DataFrame:
    """(owner, review) for the rows that have words, latest first. Only `public` ones go to their items."""
    shown = worded & public
    owner = np.append(rows.user[worded], first_item + rows.item[shown])
    mentions = pd.DataFrame({"owner": owner, "review": np.append(rows.review[worded], rows.review[shown])})
    return mentions.iloc[np.argsort(-np.append(time[worded], time[shown]), kind="stable")].drop_duplicates()


def histories(mentions: pd.DataFrame, owners: int) -> tuple[np.ndarray, np.ndarray]:
    history = mentions.sort_values("owner", kind="stable").review.to_numpy(np.int32)
    return history, offsets(np.bincount(mentions.owner, minlength=owners))


def beginnings(texts: pa.Array, max_words: int) -> pa.ChunkedArray:
    return pa.chunked_array([pc.utf8_slice_codeunits(texts, 0, RAW_TEXT_LETTERS * max_words)])


def _usable(split: np.ndarray) -> np.ndarray:
    """The rows that IDs, vocabulary, histories and constants may come from."""
    return split == TRAIN


def _number(ids: pd.Series, training: np.ndarray) -> tuple[np.ndarray, pa.Array, int]:
    """Each row's number, the ID of each number, and how many of them occur in training."""
    codes, distinct = pd.factorize(ids, sort=True)
    held_out = np.bincount(codes[training], minlength=len(distinct)) == 0
    order = held_out.argsort(kind="stable")
    numbers = order.argsort().astype(np.int32) + 1
    return numbers[codes], pa.array(["", *distinct[order]], pa.string()), int((~held_out).sum())


def number_reviews(table: pd.DataFrame, readable: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Each row's review number, and the text of each number. Review 0 is empty."""
    written = readable & (table.text.notna() | table.summary.notna()).to_numpy()
    reviews = table[written]
    originals, number = np.unique(same_review(reviews), return_inverse=True)
    review = np.zeros(len(table), np.int32)
    review[written] = number + 1
    reviews = reviews.iloc[originals]
    raw_text = (reviews.summary + "\n").fillna("") + reviews.text.fillna("")
    parts = pa.table({"text": pd.concat([pd.Series([""], dtype="str"), raw_text])})["text"]
    return review, parts.combine_chunks()


def _shuffled(texts: pa.Array, review: np.ndarray, split: np.ndarray, seed: int) -> pa.Array:
    """The texts, permuted within each split."""
    order, rng = np.arange(len(texts)), np.random.default_rng(seed)
    for part in (TRAIN, VALID, TEST):
        numbers = np.unique(review[(split == part) & (review > 0)])
        order[numbers] = rng.permutation(order[numbers])
    return texts.take(order)


def offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _notes(rows_read: int, table: pd.DataFrame, first_copy: np.ndarray, split: np.ndarray) -> list[str]:
    parted = np.isin(first_copy, first_copy[split != split[first_copy]])
    counts = {
        "rows dropped, since a later row rates the same pair": rows_read - len(table),
        "rows share their review with another item's row": (np.bincount(first_copy)[first_copy] > 1).sum(),
        "of those are parted by the split column, so held-out text may be seen in training": parted.sum(),
        "rows have no text, and count as ratings alone": (table.text.isna() & table.summary.isna()).sum(),
    }
    return [f"{rows:,} {what}" for what, rows in counts.items() if rows]
