"""Compiled CPU loops. Each writes into its last arguments.

Inner loops index whole arrays: a row taken as a view is reference-counted, which costs more than the work.
"""

import numba
from numpy import ndarray
from torch import Tensor

# Sums may be reordered, but NaN and infinity must survive: they are how divergence is noticed.
kernel = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


def arrays(*tensors: Tensor) -> list[ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
