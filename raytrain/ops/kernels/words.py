"""Loops over the words of reviews.

Shapes: W words, D features, U texts, L words a text, R reviews, N bags (a bag is one text, read once).
"""

import numpy as np
from numpy import ndarray

from raytrain.kernels import kernel
from raytrain.ops.kernels.vectors import filled, load, store, total, where_above


@kernel
def gather_texts(
    tokens: ndarray, offsets: ndarray, reviews_UR: ndarray, vocabulary: int, out_UL: ndarray
) -> ndarray:
    """Joins each line of reviews into a text, numbers the distinct words, and returns each number's token."""
    number = np.zeros(vocabulary, np.int32)
    number[0] = 1
    texts, width = out_UL.shape
    for u in range(texts):
        size = 0
        for r in range(reviews_UR.shape[1]):
            review = reviews_UR[u, r]
            for position in range(offsets[review], min(offsets[review + 1], offsets[review] + width - size)):
                out_UL[u, size], number[tokens[position]] = tokens[position], 1
                size += 1
    words_W = np.flatnonzero(number)
    for w, token in enumerate(words_W):
        number[token] = w
    for u, i in np.ndindex(texts, width):
        out_UL[u, i] = number[out_UL[u, i]]
    return words_W


@kernel
def pool(tokens_NL: ndarray, weights_NL: ndarray, table_W: ndarray, out_N: ndarray) -> None:
    for n in range(len(tokens_NL)):
        pooled = filled(out_N, 0)
        for i in range(tokens_NL.shape[1]):
            if tokens_NL[n, i]:
                pooled += weights_NL[n, i] * load(table_W, tokens_NL[n, i])
        store(out_N, n, pooled)


@kernel
def spread(tokens_NL: ndarray, weights_NL: ndarray, vectors_N: ndarray, out_W: ndarray) -> None:
    for n in range(len(tokens_NL)):
        vector = load(vectors_N, n)
        for i in range(tokens_NL.shape[1]):
            token = tokens_NL[n, i]
            if token:
                store(out_W, token, load(out_W, token) + weights_NL[n, i] * vector)


@kernel
def dot(tokens_NL: ndarray, vectors_N: ndarray, table_W: ndarray, out_NL: ndarray) -> None:
    for n in range(len(tokens_NL)):
        vector = load(vectors_N, n)
        for i in range(tokens_NL.shape[1]):
            if tokens_NL[n, i]:
                out_NL[n, i] = total(vector * load(table_W, tokens_NL[n, i]))


@kernel
def pointer_gradient(
    tokens_HPL: ndarray,
    weights_HPL: ndarray,
    vectors_HP: ndarray,
    table_W: ndarray,
    rectified: bool,
    slots_HR: ndarray,
    tokens_UL: ndarray,
    out_HPR: ndarray,
) -> None:
    """For P pointers into each of H histories: the gradient of the score of each of its R reviews.

    The chosen words' gradient is weights x vectors; each review's own words are multiplied into it,
    position by position. Padding's row is subtracted from them, a shift that the pointer's softmax cancels.
    """
    _, pointers, width = tokens_HPL.shape
    gradient_PL, lengths_P = np.empty(pointers * width, table_W.dtype), np.empty(pointers, np.int64)
    padding = load(table_W, 0)
    for h in range(len(slots_HR)):
        for p in range(pointers):
            vector, i = load(vectors_HP, h * pointers + p), 0
            while i < width and tokens_HPL[h, p, i]:
                gradient = weights_HPL[h, p, i] * vector
                if rectified:
                    gradient = where_above(load(table_W, tokens_HPL[h, p, i]), 0, gradient, 0)
                store(gradient_PL, p * width + i, gradient)
                i += 1
            lengths_P[p] = i
        for r in range(slots_HR.shape[1]):
            slot = slots_HR[h, r]
            for p in range(pointers):
                products = filled(table_W, 0)
                for i in range(lengths_P[p]):
                    token = tokens_UL[slot, i]
                    if token == 0:
                        break
                    word = load(table_W, token) - padding
                    products += (
                        load(gradient_PL, p * width + i) * word if rectified else weights_HPL[h, p, i] * word
                    )
                out_HPR[h, p, r] = total(
                    products if rectified else products * load(vectors_HP, h * pointers + p)
                )
