"""Loops over the words of reviews.

Shapes: W words, D features, U texts, L words a text, R reviews, N bags (a bag is one text, read once).
"""

import numpy as np
from numpy import ndarray

from raytrain.ops.kernels import kernel


@kernel
def gather_texts(
    tokens: ndarray, offsets: ndarray, reviews_UR: ndarray, vocabulary: int, out_UL: ndarray
) -> ndarray:
    """Joins each line of reviews into a text, numbers the distinct words, and returns each number's token."""
    number = np.zeros(vocabulary, np.int32)
    number[0] = 1
    for u, out in enumerate(out_UL):
        size = 0
        for review in reviews_UR[u]:
            for token in tokens[
                offsets[review] : min(offsets[review + 1], offsets[review] + len(out) - size)
            ]:
                out[size], number[token] = token, 1
                size += 1
    words_W = np.flatnonzero(number)
    for w, token in enumerate(words_W):
        number[token] = w
    for out in out_UL:
        for i, token in enumerate(out):
            out[i] = number[token]
    return words_W


@kernel
def pool(tokens_NL: ndarray, weights_NL: ndarray, table_WD: ndarray, out_ND: ndarray) -> None:
    for n in range(len(tokens_NL)):
        out = out_ND[n]
        for i, token in enumerate(tokens_NL[n]):
            if token == 0:
                continue
            word, weight = table_WD[token], weights_NL[n, i]
            for d in range(len(out)):
                out[d] += weight * word[d]


@kernel
def spread(tokens_NL: ndarray, weights_NL: ndarray, vectors_ND: ndarray, out_WD: ndarray) -> None:
    for n in range(len(tokens_NL)):
        vector = vectors_ND[n]
        for i, token in enumerate(tokens_NL[n]):
            if token == 0:
                continue
            out, weight = out_WD[token], weights_NL[n, i]
            for d in range(len(vector)):
                out[d] += weight * vector[d]


@kernel
def dot(tokens_NL: ndarray, vectors_ND: ndarray, table_WD: ndarray, out_NL: ndarray) -> None:
    for n in range(len(tokens_NL)):
        vector = vectors_ND[n]
        for i, token in enumerate(tokens_NL[n]):
            if token == 0:
                continue
            word, total = table_WD[token], out_NL[n, i]
            for d in range(len(vector)):
                total += vector[d] * word[d]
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
    """For P pointers into each of H histories: how much each of its R reviews would have served.

    The chosen words' gradient is weights x vectors; each review's own words are multiplied into it,
    place by place. Padding's row is subtracted from them, a shift that the pointer's softmax cancels.
    """
    _, pointers, width = tokens_HPL.shape
    features = table_WD.shape[1]
    gradient = np.empty((pointers, width * features), table_WD.dtype)
    words = np.empty(width * features, table_WD.dtype)
    sizes = np.empty(pointers, np.int64)
    padding = table_WD[0]
    for h in range(len(slots_HR)):
        for p in range(pointers):
            sizes[p], vector = 0, vectors_HPD[h, p]
            for i, token in enumerate(tokens_HPL[h, p]):
                if token == 0:
                    break
                word, weight, out = table_WD[token], weights_HPL[h, p, i], gradient[p, sizes[p] :]
                for d in range(features):
                    out[d] = weight * vector[d] * ((word[d] > 0) | (not rectified))
                sizes[p] += features
        longest = sizes.max()
        for r, slot in enumerate(slots_HR[h]):
            size = 0
            for token in tokens_UL[slot]:
                if token == 0 or size == longest:
                    break
                word, out = table_WD[token], words[size:]
                for d in range(features):
                    out[d] = word[d] - padding[d]
                size += features
            for p in range(pointers):
                total, chosen = out_HPR[h, p, r], gradient[p]
                for k in range(min(size, sizes[p])):
                    total += chosen[k] * words[k]
                out_HPR[h, p, r] = total
