"""The fast tensor operations: the only code that differs by device.

On a CPU the cost is arithmetic and memory traffic, so compiled loops touch each distinct review and word
once and skip the padding. On a GPU the cost is launching kernels, so every tensor keeps one padded shape,
nothing is read back to the host, and a whole step is replayed as a CUDA graph.
"""

from torch import Tensor


def padded(tensor: Tensor) -> bool:
    """Whether work on this tensor's device uses fixed, padded shapes."""
    return not tensor.is_cpu
