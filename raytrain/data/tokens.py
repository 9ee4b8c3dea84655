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
    numbers: dict[str, int] = defaultdict(count().__next__)

    # Arrow splits at spaces, so that Python meets each distinct piece once and not at every use.
    @lru_cache(maxsize=2**20)
    def numbers_in(piece: str) -> list[int]:
        return [numbers[word] for word in split_words(piece)]

    blocks = []
    for start in range(0, len(texts), _BLOCK):
        block = pc.replace_substring_regex(texts[start : start + _BLOCK], r"<br\s*/?>", " ")
        pieces = pc.utf8_split_whitespace(block)
        coded = pieces.values.dictionary_encode()
        distinct = pa.array(map(numbers_in, coded.dictionary.to_pylist()), pa.list_(pa.int32()))
        expanded = distinct.take(coded.indices)
        whole = pa.ListArray.from_arrays(expanded.offsets.take(pieces.offsets), expanded.values)
        blocks.append(pc.list_slice(whole, 0, max_words))
    reviews = pa.chunked_array(blocks, pa.list_(pa.int32()))
    seen = pc.value_counts(pc.list_flatten(reviews.filter(counted)))
    words = pa.array(list(numbers), pa.string()).take(seen.field("values"))
    ranking = pa.table({"number": seen.field("values"), "count": seen.field("counts"), "word": words})
    ranking = ranking.filter(pc.field("count") >= MIN_COUNT)
    ranking = ranking.sort_by([("count", "descending"), ("word", "ascending")])[:MAX_VOCABULARY]
    token_of = np.full(len(numbers), RARE, np.int32)
    token_of[ranking["number"].to_numpy()] = np.arange(len(ranking)) + 2
    vocabulary = pa.array(["<padding>", "<rare>", *ranking["word"].to_pylist()])
    return token_of[pc.list_flatten(reviews).to_numpy()], pc.list_value_length(reviews).to_numpy(), vocabulary
