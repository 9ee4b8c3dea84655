import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raytrain.data.building.tokens import first_words, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's GREAT.Really, 10/10", "it s great really 10 10"),
        ("Tr&egrave;s &#34;bien&#34;", "très bien"),
        ("cafe\u0301 Привет हिन्दी", "café привет हिन्दी"),
        ("很好 good", "很 好 good"),
    ],
)
def test_words_keep_their_script_and_their_accents(text, words):
    assert split_words(text) == words.split()


@given(st.lists(st.text("aB1 É.\n-&;很\t\x00\xa0", max_size=20), min_size=1, max_size=8), st.integers(1, 6))
def test_the_fast_tokeniser_gives_each_texts_first_words(texts, max_words):
    found = first_words(pa.array(texts), max_words).to_pylist()
    assert found == [split_words(text)[:max_words] for text in texts]
