"""Whether torch can train on this process's GPU."""

from functools import cache

import torch

from raytrain.messages import GpuError, say


def gpu_fault() -> str | None:
    """Why torch cannot use the current GPU. This takes none of the GPU's memory."""
    try:
        torch.cuda.init()
        major, minor = torch.cuda.get_device_capability()
    except (RuntimeError, AssertionError) as error:
        return " ".join(str(error).split()).rstrip(".")
    built_for = [int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    if 10 * major + minor < min(built_for, default=0):
        return f"its compute capability is {major}.{minor}, and this torch needs {min(built_for) / 10}"
    return None


@cache
def usable_gpus() -> int:
    """The GPUs of this machine. torch counts those that its driver is too old for, too."""
    count = torch.cuda.device_count()
    if count and (fault := gpu_fault()):
        say(f"This machine's GPU cannot be used, so training runs on the CPU: {fault}.")
        return 0
    return count


def best_device() -> torch.device:
    return torch.device("cuda" if usable_gpus() else "cpu")


def require_gpu() -> torch.device:
    """For a worker that holds a GPU: on its CPU it would be paid for as a GPU, and be far slower."""
    if fault := gpu_fault():
        raise GpuError(
            f"A worker cannot use its GPU: {fault}. "
            "The torch of PyPI needs NVIDIA's driver 580 or later, and a Turing card or a newer one."
        )
    return torch.device("cuda")
