"""From a table of reviews to a Corpus. What a model can read is made from the training rows alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.building.duplicates import latest_of_each_pair, same_review
from raytrain.data.building.splits import EXCLUDED, TEST, TRAIN, VALID, split_rows
from raytrain.data.building.tokens import tokenise
from raytrain.data.corpus import Corpus, Metadata, Rows, Text
from raytrain.settings import CorpusSettings, ReadOptions

RAW_TEXT_LETTERS = 16  # kept for each word that a model reads


def build_corpus(
    name: str,
    table: pd.DataFrame,
    settings: CorpusSettings,
    fingerprint: str = "",
    generated: bool = False,
    all_rows: bool = False,
    reading: ReadOptions | None = None,
) -> Corpus:
    """With `all_rows`, as for a refit, every row is a training row."""
    rows_read = len(table)
    table = latest_of_each_pair(table, settings.split_seed)
    first_copy = same_review(table)
    notes, split = _notes(rows_read, table, first_copy), np.full(len(table), TRAIN)
    if not all_rows:
        split = split_rows(name, table, first_copy, settings, notes.append)

    training = _usable(split)
    user, users, known_users = _number(table.user, training)
    item, items, known_items = _number(table.item, training)
    # The users split scores a held-out user from their other reviews; nothing else reads held-out text.
    readable = training | ((settings.split == "users") & (split <= TEST))
    review, texts = number_reviews(table, first_copy, readable)
    if settings.shuffle_reviews:
        texts = _shuffled(texts, review, split, settings.split_seed)
    counted = np.zeros(len(texts), bool)
    counted[review[training]] = True
    tokens, lengths, words = tokenise(texts, counted, settings.max_words)

    rows = Rows(user, item, review, table.rating.to_numpy(np.float64), table.time.to_numpy())
    mentions = mentions_of(rows, lengths[review] > 0, training, len(users))
    text = Text(tokens, offsets(lengths), *histories(mentions, len(users) + len(items)))

    ratings, reading = rows.rating[training], reading or ReadOptions()
    lowest, highest = reading.scale or (ratings.min(), ratings.max())
    metadata = Metadata(
        fingerprint=fingerprint,
        settings=settings,
        generated=generated,
        known_users=known_users,
        known_items=known_items,
        lowest=lowest,
        highest=highest,
        mean=ratings.mean(),
        spread=ratings.std() or 1.0,
        notes=notes,
        own_split="split" in table,
        scale_is_given=reading.scale is not None,
        anonymous=reading.anonymous,
    )
    train, valid, test = (rows.take(split == part) for part in (TRAIN, VALID, TEST))
    raw_text = beginnings(texts, settings.max_words)
    excluded = {part: rows.take(split == code) for part, code in EXCLUDED.items() if (split == code).any()}
    return Corpus(metadata, train, valid, test, users, items, words, text, raw_text, None, excluded)


def mentions_of(rows: Rows, worded: np.ndarray, public: np.ndarray, first_item: int) -> pd.DataFrame:
    """(owner, review) for the rows that have words, latest first. Only `public` ones go to their items."""
    shown = worded & public
    owner = np.append(rows.user[worded], first_item + rows.item[shown])
    mentions = pd.DataFrame({"owner": owner, "review": np.append(rows.review[worded], rows.review[shown])})
    return mentions.iloc[
        np.argsort(-np.append(rows.time[worded], rows.time[shown]), kind="stable")
    ].drop_duplicates()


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


def number_reviews(
    table: pd.DataFrame, first_copy: np.ndarray, readable: np.ndarray
) -> tuple[np.ndarray, pa.Array]:
    """Each row's review number, and the text of each number. Review 0 is empty.

    Copies without words get a number too, by which they are hidden together.
    """
    copied = np.bincount(first_copy, readable)[first_copy] > 1
    worded = (table.text.notna() | table.summary.notna()).to_numpy()
    numbered = np.append(np.flatnonzero(readable & worded), np.flatnonzero(readable & copied & ~worded))
    _, originals, number = np.unique(first_copy[numbered], return_index=True, return_inverse=True)
    review = np.zeros(len(table), np.int32)
    review[numbered] = number + 1
    reviews = table[["summary", "text"]].iloc[numbered[originals]]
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


def _notes(rows_read: int, table: pd.DataFrame, first_copy: np.ndarray) -> list[str]:
    counts = {
        "rows dropped, since a later row rates the same pair": rows_read - len(table),
        "rows share their review with another item's row": (np.bincount(first_copy)[first_copy] > 1).sum(),
        "rows have no text, and count as ratings alone": (table.text.isna() & table.summary.isna()).sum(),
    }
    return [f"{rows:,} {what}" for what, rows in counts.items() if rows]
