"""Two settings of a CPU process whose defaults would slow every step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for these options


@cache
def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, so that each step's temporaries would page-fault anew."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**29)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Gradients that vanish over a long text become denormal numbers, on which a CPU is very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
