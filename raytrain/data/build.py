"""From a table of reviews to a Corpus. What a model can read is made from the training rows alone."""

import numpy as np
import pandas as pd
import pyarrow as pa

from raytrain.data.corpus import Corpus, Facts, Rows, Text
from raytrain.data.repeats import latest_of_each_pair, same_review
from raytrain.data.splits import TEST, TRAIN, VALID, split_rows
from raytrain.data.tokens import tokenise
from raytrain.settings import CorpusSettings


def build_corpus(
    name: str, table: pd.DataFrame, settings: CorpusSettings, fingerprint: str = "", generated: bool = False
) -> Corpus:
    rows_read = len(table)
    optional = {"text": "str", "summary": "str", "time": "float"}
    table = table.reindex(columns=table.columns.union(list(optional))).astype(optional)
    table = latest_of_each_pair(table, settings.split_seed)
    first_copy = same_review(table)
    split = split_rows(name, table, first_copy, settings)
    notes = _notes(rows_read, table, first_copy, split)

    training = _usable(split)
    user, users, known_users = _number(table.user, training)
    item, items, known_items = _number(table.item, training)
    # The users split scores a held-out user from their other reviews; nothing else reads held-out text.
    readable = training | (settings.split == "users")
    review, texts = _reviews(table, readable)
    if settings.shuffle_reviews:
        texts = _shuffled(texts, review, split, settings.split_seed)
    counted = np.zeros(len(texts), bool)
    counted[review[training]] = True
    tokens, lengths, words = tokenise(texts, counted, settings.max_words)

    worded = lengths[review] > 0
    mentions = pd.DataFrame(
        {
            "owner": np.concatenate([user[worded], len(users) + item[worded & training]]),
            "review": np.concatenate([review[worded], review[worded & training]]),
            "time": np.concatenate([table.time[worded], table.time[worded & training]]),
        }
    ).drop_duplicates(["owner", "review"])
    mentions = mentions.sort_values(["owner", "time"], ascending=[True, False], kind="stable")
    history_sizes = np.bincount(mentions.owner, minlength=len(users) + len(items))
    text = Text(tokens, _offsets(lengths), mentions.review.to_numpy(), _offsets(history_sizes))

    rows = Rows(user, item, review, table.rating.to_numpy(np.float64))
    ratings = rows.rating[training]
    facts = Facts(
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
    return Corpus(facts, train, valid, test, users, items, words, text, vectors=None)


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


def _reviews(table: pd.DataFrame, readable: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Each row's review number, and the wording of each number. Review 0 is empty."""
    written = readable & (table.text.notna() | table.summary.notna()).to_numpy()
    reviews = table[written]
    originals, number = np.unique(same_review(reviews), return_inverse=True)
    review = np.zeros(len(table), np.int32)
    review[written] = number + 1
    reviews = reviews.iloc[originals]
    wording = reviews.summary.fillna("") + " " + reviews.text.fillna("")
    parts = pa.table({"wording": pd.concat([pd.Series([""], dtype="str"), wording])})["wording"]
    return review, parts.combine_chunks()


def _shuffled(texts: pa.Array, review: np.ndarray, split: np.ndarray, seed: int) -> pa.Array:
    """The texts, dealt out again within each split."""
    order, rng = np.arange(len(texts)), np.random.default_rng(seed)
    for part in (TRAIN, VALID, TEST):
        numbers = np.unique(review[(split == part) & (review > 0)])
        order[numbers] = rng.permutation(order[numbers])
    return texts.take(order)


def _offsets(sizes: np.ndarray) -> np.ndarray:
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
