"""Loops over the pairs of a user's and an item's reviews. A history's reviews come before its padding.

Shapes: S sides (user, item), B batch, P pointers, R reviews a history, U reviews of the batch.
"""

from numpy import ndarray

from raytrain.kernels import kernel
from raytrain.ops.kernels.vectors import load, store, total


@kernel
def best_partners(
    slots_SBR: ndarray,
    sizes_SB: ndarray,
    queries_UP: ndarray,
    keys_U: ndarray,
    partners_SBPR: ndarray,
    best_SBPR: ndarray,
) -> None:
    pointers = best_SBPR.shape[2]
    for b in range(slots_SBR.shape[1]):
        for p in range(pointers if sizes_SB[1, b] else 0):
            for r in range(sizes_SB[0, b]):
                query, best, partner = (
                    load(queries_UP, slots_SBR[0, b, r] * pointers + p),
                    best_SBPR[0, b, p, r],
                    0,
                )
                for q in range(sizes_SB[1, b]):
                    score = total(query * load(keys_U, slots_SBR[1, b, q]))
                    # Without branches, which would be mispredicted.
                    better = (q == 0) | (score > best)
                    best, partner = score if better else best, q if better else partner
                    better = (r == 0) | (score > best_SBPR[1, b, p, q])
                    partners_SBPR[1, b, p, q] += better * (r - partners_SBPR[1, b, p, q])
                    best_SBPR[1, b, p, q] = score if better else best_SBPR[1, b, p, q]
                best_SBPR[0, b, p, r], partners_SBPR[0, b, p, r] = best, partner


@kernel
def partner_gradients(
    slots_SBR: ndarray,
    sizes_SB: ndarray,
    queries_UP: ndarray,
    keys_U: ndarray,
    partners_SBPR: ndarray,
    gradient_SBPR: ndarray,
    to_queries_UP: ndarray,
    to_keys_U: ndarray,
) -> None:
    pointers = gradient_SBPR.shape[2]
    for b in range(slots_SBR.shape[1]):
        for side in range(2):
            for p in range(pointers if sizes_SB[1 - side, b] else 0):
                for own in range(sizes_SB[side, b]):
                    partner, gradient = partners_SBPR[side, b, p, own], gradient_SBPR[side, b, p, own]
                    query = slots_SBR[0, b, partner if side else own] * pointers + p
                    key = slots_SBR[1, b, own if side else partner]
                    store(to_queries_UP, query, load(to_queries_UP, query) + gradient * load(keys_U, key))
                    store(to_keys_U, key, load(to_keys_U, key) + gradient * load(queries_UP, query))
