"""Loops over the pairs of a user's and an item's reviews. A history's reviews come before its padding.

Shapes: S sides (user, item), B batch, P pointers, R reviews a history, U reviews of the batch, D features.
"""

from numpy import ndarray

from raytrain.kernels import kernel


@kernel
def best_partners(
    slots_SBR: ndarray,
    sizes_SB: ndarray,
    queries_UPD: ndarray,
    keys_UD: ndarray,
    partners_SBPR: ndarray,
    best_SBPR: ndarray,
) -> None:
    _, pointers, features = queries_UPD.shape
    zero = best_SBPR.dtype.type(0)
    for b in range(slots_SBR.shape[1]):
        for r in range(sizes_SB[0, b]):
            for q in range(sizes_SB[1, b]):
                user, item = slots_SBR[0, b, r], slots_SBR[1, b, q]
                for p in range(pointers):
                    total = zero
                    for d in range(features):
                        total += queries_UPD[user, p, d] * keys_UD[item, d]
                    if q == 0 or total > best_SBPR[0, b, p, r]:
                        best_SBPR[0, b, p, r], partners_SBPR[0, b, p, r] = total, q
                    if r == 0 or total > best_SBPR[1, b, p, q]:
                        best_SBPR[1, b, p, q], partners_SBPR[1, b, p, q] = total, r


@kernel
def partner_gradients(
    slots_SBR: ndarray,
    sizes_SB: ndarray,
    queries_UPD: ndarray,
    keys_UD: ndarray,
    partners_SBPR: ndarray,
    gradient_SBPR: ndarray,
    to_queries_UPD: ndarray,
    to_keys_UD: ndarray,
) -> None:
    _, pointers, features = queries_UPD.shape
    for b in range(slots_SBR.shape[1]):
        for side in range(2):
            for p in range(pointers if sizes_SB[1 - side, b] else 0):
                for own in range(sizes_SB[side, b]):
                    partner, gradient = partners_SBPR[side, b, p, own], gradient_SBPR[side, b, p, own]
                    user = slots_SBR[0, b, partner if side else own]
                    item = slots_SBR[1, b, own if side else partner]
                    for d in range(features):
                        to_queries_UPD[user, p, d] += gradient * keys_UD[item, d]
                    for d in range(features):
                        to_keys_UD[item, d] += gradient * queries_UPD[user, p, d]
