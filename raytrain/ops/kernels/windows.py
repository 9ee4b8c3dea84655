"""Loops over windows of words.

Shapes: U texts, L words a text, W words, F filters, K filter width.
"""

from numpy import ndarray

from raytrain.kernels import kernel
from raytrain.ops.kernels.vectors import filled, load, store, total, where_above


@kernel
def best_windows(
    tokens_UL: ndarray,
    gates_UL: ndarray,
    tables_WK: ndarray,
    width: int,
    stride: int,
    starts_U: ndarray,
    best_U: ndarray,
) -> None:
    """Where each filter responds most, and how much. A response is a sum of K gated rows of the tables."""
    texts, length = tokens_UL.shape
    for u in range(texts):
        best = starts = filled(best_U, 0)
        for start in range(0, length, stride):
            if tokens_UL[u, start] == 0:
                break
            response = filled(best_U, 0)
            for k in range(min(width, length - start)):
                response += gates_UL[u, start + k] * load(tables_WK, tokens_UL[u, start + k] * width + k)
            if start == 0:
                best = response
            starts, best = (
                where_above(response, best, start, starts),
                where_above(response, best, response, best),
            )
        store(starts_U, u, starts)
        store(best_U, u, best)


@kernel
def window_gradients(
    tokens_UL: ndarray,
    gates_UL: ndarray,
    starts_UF: ndarray,
    gradient_UF: ndarray,
    words_W: ndarray,
    weight_FK: ndarray,
    to_words_W: ndarray,
    to_weight_FK: ndarray,
    to_gates_UL: ndarray,
) -> None:
    """Passes each filter's gradient to its winning window. An empty `to_gates_UL` is not wanted."""
    (texts, length), filters = tokens_UL.shape, starts_UF.shape[1]
    width = len(weight_FK) // filters
    for u in range(texts):
        for f in range(filters):
            start, gradient = starts_UF[u, f], gradient_UF[u, f]
            for k in range(min(width, length - start)):
                token, scale = tokens_UL[u, start + k], gradient * gates_UL[u, start + k]
                if token == 0 or gradient == 0:
                    break
                word, weight = load(words_W, token), load(weight_FK, f * width + k)
                store(to_words_W, token, load(to_words_W, token) + scale * weight)
                store(to_weight_FK, f * width + k, load(to_weight_FK, f * width + k) + scale * word)
                if len(to_gates_UL):
                    to_gates_UL[u, start + k] += gradient * total(word * weight)
