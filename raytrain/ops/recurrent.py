"""The state of an LSTM or a GRU after each text's last word.

Shapes: U texts, L words a text, W words of the batch, D word features, H units.
"""

import torch
from torch import Tensor, nn

from raytrain.ops.words import look_up


def final_states(cell: nn.LSTM | nn.GRU, words_WD: Tensor, tokens_UL: Tensor) -> Tensor:
    """[U, H]; zero for an empty text."""
    lengths_U = (tokens_UL > 0).sum(1)
    states_LUH, _ = cell(look_up(words_WD, tokens_UL.T))
    last_LU = torch.arange(1, len(states_LUH) + 1, device=tokens_UL.device)[:, None] == lengths_U
    return (states_LUH * last_LU[..., None]).sum(0)
