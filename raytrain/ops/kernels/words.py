"""Loops over the words of reviews.

Shapes: W words, D features, U texts, L words a text, R reviews, N bags (a bag is one text, read once).
"""

import numpy as np
from numpy import ndarray

from raytrain.kernels import kernel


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
def pool(tokens_NL: ndarray, weights_NL: ndarray, table_WD: ndarray, out_ND: ndarray) -> None:
    for n in range(len(tokens_NL)):
        for i in range(tokens_NL.shape[1]):
            token = tokens_NL[n, i]
            if token:
                weight = weights_NL[n, i]
                for d in range(table_WD.shape[1]):
                    out_ND[n, d] += weight * table_WD[token, d]


@kernel
def spread(tokens_NL: ndarray, weights_NL: ndarray, vectors_ND: ndarray, out_WD: ndarray) -> None:
    for n in range(len(tokens_NL)):
        for i in range(tokens_NL.shape[1]):
            token = tokens_NL[n, i]
            if token:
                weight = weights_NL[n, i]
                for d in range(out_WD.shape[1]):
                    out_WD[token, d] += weight * vectors_ND[n, d]


@kernel
def dot(tokens_NL: ndarray, vectors_ND: ndarray, table_WD: ndarray, out_NL: ndarray) -> None:
    for n in range(len(tokens_NL)):
        for i in range(tokens_NL.shape[1]):
            token = tokens_NL[n, i]
            if token:
                total = out_NL[n, i]
                for d in range(table_WD.shape[1]):
                    total += vectors_ND[n, d] * table_WD[token, d]
                out_NL[n, i] = total


@kernel
def pointer_gradient(
    tokens_HPL: ndarray,
    weights_HPL: ndarray,
    vectors_HPD: ndarray,
    table_WD: ndarray,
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
    features = table_WD.shape[1]
    gradient_PLD = np.empty((pointers, width, features), table_WD.dtype)
    words_LD = np.empty((width, features), table_WD.dtype)
    flat_gradient, flat_words = gradient_PLD.reshape(pointers, -1), words_LD.ravel()
    lengths_P = np.empty(pointers, np.int64)
    for h in range(len(slots_HR)):
        for p in range(pointers):
            i = 0
            while i < width and tokens_HPL[h, p, i]:
                token, weight = tokens_HPL[h, p, i], weights_HPL[h, p, i]
                for d in range(features):
                    passes = (table_WD[token, d] > 0) | (not rectified)
                    gradient_PLD[p, i, d] = weight * vectors_HPD[h, p, d] * passes
                i += 1
            lengths_P[p] = i
        longest = lengths_P.max()
        for r in range(slots_HR.shape[1]):
            slot, i = slots_HR[h, r], 0
            while i < longest and tokens_UL[slot, i]:
                token = tokens_UL[slot, i]
                for d in range(features):
                    words_LD[i, d] = table_WD[token, d] - table_WD[0, d]
                i += 1
            for p in range(pointers):
                total = out_HPR[h, p, r]
                for k in range(min(i, lengths_P[p]) * features):
                    total += flat_gradient[p, k] * flat_words[k]
                out_HPR[h, p, r] = total
