"""On any ragged texts, each path through `ops` gives the values and the gradients of plain torch."""

from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from raytrain.ops.recurrent import final_states
from raytrain.ops.windows import window_maxima
from raytrain.ops.words import Words

WORDS, FEATURES, LENGTH = 6, 3, 5
TEXTS = st.lists(st.lists(st.integers(1, WORDS), max_size=LENGTH), min_size=1, max_size=4)

pytestmark = pytest.mark.parametrize("padded", [False, True], ids=["compiled", "padded"])


def assert_alike(fast, plain, texts, padded, parameters=()):
    """`fast` takes the word table and all the tokens, and `plain` one text's word vectors."""
    words = torch.randn(WORDS, FEATURES, dtype=torch.float64, requires_grad=True)
    tokens = torch.tensor([text + [0] * (LENGTH - len(text)) for text in texts], dtype=torch.int32)
    table = F.pad(words, (0, 0, 1, 0))
    with patch("raytrain.ops.padded", return_value=padded):
        actual = fast(table, tokens)
    nothing = table[0].sum().expand(actual.shape[1])
    expected = torch.stack([plain(table[text]) if text else nothing for text in texts])
    torch.testing.assert_close(actual, expected, atol=1e-6, rtol=1e-5)
    pull, inputs = torch.randn_like(actual), [words, *parameters]
    gradients = (
        torch.autograd.grad(out, inputs, pull, retain_graph=True, materialize_grads=True)
        for out in (actual, expected)
    )
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-5)


@given(texts=TEXTS, width=st.integers(1, 7), stride=st.integers(1, 3))
def test_window_maxima(padded, texts, width, stride):
    torch.manual_seed(0)
    conv = nn.Conv1d(FEATURES, 4, width, stride).double()
    assert_alike(
        lambda table, tokens: window_maxima(conv, table, tokens),
        lambda text: conv(F.pad(text.T, (0, width - 1))).amax(1),
        texts,
        padded,
        conv.parameters(),
    )


@given(texts=TEXTS, kind=st.sampled_from([nn.LSTM, nn.GRU]))
def test_final_states(padded, texts, kind):
    torch.manual_seed(0)
    cell = kind(FEATURES, 4).double()
    assert_alike(
        lambda table, tokens: final_states(cell, table, tokens),
        lambda text: cell(text)[0][-1],
        texts,
        padded,
        cell.parameters(),
    )


@given(texts=TEXTS)
def test_words_pooled_by_their_products_with_a_query(padded, texts):
    torch.manual_seed(0)
    query = torch.randn(FEATURES, dtype=torch.float64, requires_grad=True)

    def fast(table, tokens):
        words = Words(table, tokens)
        return words.pool(words.dot(query.expand(len(tokens), -1)))

    assert_alike(fast, lambda text: text @ query @ text, texts, padded, [query])
