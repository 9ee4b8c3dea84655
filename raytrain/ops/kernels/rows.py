"""The update of a table's rows.

Shapes: N rows with a gradient, V rows of the table, D features.
"""

import numpy as np
from numpy import ndarray

from raytrain.ops.kernels import kernel


@kernel
def move_rows(
    rows_N: ndarray,
    gradient_ND: ndarray,
    now: int,
    constants: ndarray,
    moved_at_V: ndarray,
    squares_VD: ndarray,
    weight_VD: ndarray,
) -> None:
    """`RowAdam`'s rule. `rows_N` may repeat; `constants` has the table's own precision."""
    rate, decay, fading, novelty, correction, epsilon = constants
    order = np.argsort(rows_N, kind="mergesort")
    gradient, factors = np.zeros_like(weight_VD[0]), np.empty(2, weight_VD.dtype)
    for place, n in enumerate(order):
        row, used = rows_N[n], False
        for d in range(len(gradient)):
            gradient[d] += gradient_ND[n, d]
            used |= gradient[d] != 0
        if not used or (place + 1 < len(order) and rows_N[order[place + 1]] == row):
            continue
        rested, moved_at_V[row] = now - moved_at_V[row], now
        factors[0], factors[1] = decay * rested, fading**rested
        pull, kept = factors[0], factors[1]
        for d in range(len(gradient)):
            total, gradient[d] = gradient[d] + pull * weight_VD[row, d], 0
            square = kept * squares_VD[row, d] + novelty * total * total
            squares_VD[row, d] = square
            weight_VD[row, d] -= rate * total / (np.sqrt(square * correction) + epsilon)
