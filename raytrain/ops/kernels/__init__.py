"""Compiled CPU loops. Each writes into its last arguments.

Inner loops index whole arrays: a row taken as a view is reference-counted, which costs more than the work.
"""

from numpy import ndarray
from torch import Tensor


def arrays(*tensors: Tensor) -> list[ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]
