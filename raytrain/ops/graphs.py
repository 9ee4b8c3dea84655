"""Replay of a whole training step as one CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_CALLS = 3


class CudaGraphStep:
    """Calls `step` as it is a few times, so that its workspaces exist, then records it and replays that."""

    def __init__(self) -> None:
        self.calls = 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, step: Callable[[Tensor], None], argument: Tensor) -> None:
        self.calls += 1
        if self.calls <= WARM_UP_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                step(argument)
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.calls == WARM_UP_CALLS + 1:
            self.argument = argument.clone()
            with torch.cuda.graph(self.graph, stream=self.stream):
                step(self.argument)
        self.argument.copy_(argument)
        self.graph.replay()
