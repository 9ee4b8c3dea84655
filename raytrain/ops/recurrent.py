"""The state of an LSTM or a GRU after each text's last word.

Shapes: U texts, L words a text, T words of all texts, W words of the batch, D word features,
H units, G gates.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain import ops
from raytrain.ops.kernels import arrays, recurrent
from raytrain.ops.words import look_up


def final_states(cell: nn.LSTM | nn.GRU, words_WD: Tensor, tokens_UL: Tensor) -> Tensor:
    """[U, H]; zero for an empty text."""
    lengths_U = (tokens_UL > 0).sum(1)
    if ops.padded(tokens_UL):
        states_LUH, _ = cell(look_up(words_WD, tokens_UL.T))
        last_LU = torch.arange(1, len(states_LUH) + 1, device=tokens_UL.device)[:, None] == lengths_U
        return (states_LUH * last_LU[..., None]).sum(0)
    from_word, from_state, word_bias, state_bias = cell.parameters()
    order_U = lengths_U.argsort(descending=True)
    inputs_WG = F.linear(words_WD, from_word, word_bias)
    states_UH = _Recurrence.apply(inputs_WG, from_state, state_bias, tokens_UL[order_U].T.contiguous())
    return states_UH[order_U.argsort()]


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs_WG: Tensor, weight_GH: Tensor, bias_G: Tensor, tokens_LU: Tensor) -> Tensor:
        words, (gates, units) = int(tokens_LU.count_nonzero()), weight_GH.shape
        kept = [inputs_WG.new_empty(words, size) for size in (gates, units, units)]
        states_UH = inputs_WG.new_zeros(tokens_LU.shape[1], units)
        recurrent.forward(*arrays(tokens_LU, inputs_WG, weight_GH.T, bias_G, *kept, states_UH))
        ctx.save_for_backward(inputs_WG, weight_GH, tokens_LU, *kept)
        return states_UH

    @staticmethod
    def backward(ctx: Any, gradient_UH: Tensor) -> tuple[Tensor | None, ...]:
        inputs_WG, weight_GH, tokens_LU, gates_TG, before_TH, inner_TH = ctx.saved_tensors
        to_inputs_WG = torch.zeros_like(inputs_WG)
        recurrent.backward(
            *arrays(tokens_LU, weight_GH, before_TH, inner_TH, gates_TG, gradient_UH.clone(), to_inputs_WG)
        )
        return to_inputs_WG, gates_TG.T @ before_TH, gates_TG.sum(0), None
