"""Loops over windows of words.

Shapes: U texts, L words a text, W words, D word features, F filters, K filter width.
"""

import numpy as np
from numpy import ndarray

from raytrain.kernels import kernel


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
    texts, length = tokens_UL.shape
    for u in range(texts):
        for start in range(0, length, stride):
            token, gate = tokens_UL[u, start], gates_UL[u, start]
            if token == 0:
                break
            for f in range(filters):
                response[f] = gate * tables_WKF[token, 0, f]
            for k in range(1, min(width, length - start)):
                token, gate = tokens_UL[u, start + k], gates_UL[u, start + k]
                for f in range(filters):
                    response[f] += gate * tables_WKF[token, k, f]
            position, first = np.int32(start), start == 0
            for f in range(filters):
                better = first | (response[f] > best_UF[u, f])
                starts_UF[u, f] = position if better else starts_UF[u, f]
                best_UF[u, f] = response[f] if better else best_UF[u, f]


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
    texts, length = tokens_UL.shape
    for u in range(texts):
        for f in range(filters):
            start, gradient = starts_UF[u, f], gradient_UF[u, f]
            for k in range(min(width, length - start)):
                token, scale = tokens_UL[u, start + k], gradient * gates_UL[u, start + k]
                if token == 0 or gradient == 0:
                    break
                for d in range(features):
                    to_words_WD[token, d] += scale * weight_FKD[f, k, d]
                for d in range(features):
                    to_weight_FKD[f, k, d] += scale * words_WD[token, d]
                if len(to_gates_UL):
                    total = to_gates_UL[u, start + k]
                    for d in range(features):
                        total += gradient * words_WD[token, d] * weight_FKD[f, k, d]
                    to_gates_UL[u, start + k] = total
