"""Loops over windows of words.

Shapes: U texts, L words a text, W words, D word features, F filters, K filter width.
"""

import numpy as np
from numpy import ndarray

from raytrain.ops.kernels import kernel


@kernel
def best_windows(
    tokens_UL: ndarray,
    gates_UL: ndarray,
    tables_WKF: ndarray,
    stride: int,
    starts_UF: ndarray,
    best_UF: ndarray,
) -> None:
    """Where each filter responds most, and how much. A response is a sum of K gated rows of the tables."""
    _, width, filters = tables_WKF.shape
    response = np.empty(filters, tables_WKF.dtype)
    for u, tokens in enumerate(tokens_UL):
        starts, best = starts_UF[u], best_UF[u]
        for start in range(0, len(tokens), stride):
            if tokens[start] == 0:
                break
            row, gate = tables_WKF[tokens[start], 0], gates_UL[u, start]
            for f in range(filters):
                response[f] = gate * row[f]
            for k in range(1, min(width, len(tokens) - start)):
                row, gate = tables_WKF[tokens[start + k], k], gates_UL[u, start + k]
                for f in range(filters):
                    response[f] += gate * row[f]
            place, first = np.int32(start), start == 0
            for f in range(filters):
                better = first | (response[f] > best[f])
                starts[f] = place if better else starts[f]
                best[f] = response[f] if better else best[f]


@kernel
def window_gradients(
    tokens_UL: ndarray,
    gates_UL: ndarray,
    starts_UF: ndarray,
    gradient_UF: ndarray,
    words_WD: ndarray,
    weight_FKD: ndarray,
    to_words_WD: ndarray,
    to_weight_FKD: ndarray,
    to_gates_UL: ndarray,
) -> None:
    """Passes each filter's gradient to its winning window. An empty `to_gates_UL` is not wanted."""
    filters, width, features = weight_FKD.shape
    for u, tokens in enumerate(tokens_UL):
        for f in range(filters):
            start, gradient = starts_UF[u, f], gradient_UF[u, f]
            for k in range(min(width, len(tokens) - start)):
                token = tokens[start + k]
                if token == 0 or gradient == 0:
                    break
                scale = gradient * gates_UL[u, start + k]
                word, to_word, weight, to_weight = (
                    words_WD[token],
                    to_words_WD[token],
                    weight_FKD[f, k],
                    to_weight_FKD[f, k],
                )
                for d in range(features):
                    to_word[d] += scale * weight[d]
                for d in range(features):
                    to_weight[d] += scale * word[d]
                if len(to_gates_UL):
                    total = to_gates_UL[u, start + k]
                    for d in range(features):
                        total += gradient * word[d] * weight[d]
                    to_gates_UL[u, start + k] = total
