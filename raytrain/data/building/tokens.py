"""Review text to word numbers."""

import html
import unicodedata
from collections import defaultdict
from functools import lru_cache
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

PADDING, RARE = 0, 1
MIN_COUNT = 2
MAX_VOCABULARY = 50_000
LINE_BREAK = r"<br\s*/?>"
_BLOCK = 20_000

# Chinese and Japanese leave no spaces between words, so each of their characters counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_WORD = regex.compile(rf"{_UNSPACED}|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.VERSION1)


def split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", html.unescape(text)).lower())


def tokenise(texts: pa.Array, counted: np.ndarray, max_words: int) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """The first words of each text as (tokens, lengths, vocabulary).

    The vocabulary is made from the texts marked in `counted`, commonest word first.
    """
    reviews, seen_words = _first_words(texts, max_words)
    seen = pc.value_counts(pc.list_flatten(reviews.filter(counted)))
    words = seen_words.take(seen.field("values"))
    ranking = pa.table({"count": seen.field("counts"), "word": words})
    ranking = ranking.filter(pc.field("count") >= MIN_COUNT)
    ranking = ranking.sort_by([("count", "descending"), ("word", "ascending")])[:MAX_VOCABULARY]
    vocabulary = pa.array(["<padding>", "<rare>", *ranking["word"].to_pylist()])
    return *_tokens(reviews, seen_words, vocabulary), vocabulary


def tokenise_with(vocabulary: pa.Array, texts: pa.Array, max_words: int) -> tuple[np.ndarray, np.ndarray]:
    """(tokens, lengths) for a vocabulary that is already made."""
    return _tokens(*_first_words(texts, max_words), vocabulary)


def _tokens(reviews: pa.ChunkedArray, words: pa.Array, vocabulary: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    token_of = pc.index_in(words, vocabulary).fill_null(RARE).to_numpy()
    return token_of[pc.list_flatten(reviews).to_numpy()], pc.list_value_length(reviews).to_numpy()


def _first_words(texts: pa.Array, max_words: int) -> tuple[pa.ChunkedArray, pa.Array]:
    """Each text as a list of numbers, and the word of each number."""
    numbers: dict[str, int] = defaultdict(count().__next__)

    # Arrow splits at spaces, so that Python meets each distinct piece once and not at every use.
    @lru_cache(maxsize=2**20)
    def numbers_in(piece: str) -> list[int]:
        return [numbers[word] for word in split_words(piece)]

    blocks = []
    for start in range(0, len(texts), _BLOCK):
        block = pc.replace_substring_regex(texts[start : start + _BLOCK], LINE_BREAK, " ")
        pieces = pc.utf8_split_whitespace(block)
        coded = pieces.values.dictionary_encode()
        distinct = pa.array(map(numbers_in, coded.dictionary.to_pylist()), pa.list_(pa.int32()))
        expanded = distinct.take(coded.indices)
        whole = pa.ListArray.from_arrays(expanded.offsets.take(pieces.offsets), expanded.values)
        blocks.append(pc.list_slice(whole, 0, max_words))
    return pa.chunked_array(blocks, pa.list_(pa.int32())), pa.array(list(numbers), pa.string())
