"""Compiled CPU loops. Each writes into its last arguments.

An array from `vectors.rows` has no letter for its last axis: `table_W` holds a vector for each word.
"""

from numpy import ndarray
from torch import Tensor


def arrays(*tensors: Tensor) -> list[ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
