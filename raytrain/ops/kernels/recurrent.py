"""An LSTM or a GRU over texts sorted longest first, so that each step works on those not yet ended.

The gates are in torch's order: input, forget, content and output, or reset, update and content.

Shapes: U texts, L steps, T words of all texts in step order, W words, H units, G gates (4 H or 3 H).
"""

import numpy as np
from numpy import ndarray

from raytrain.kernels import kernel

_ONE, _TWO, _LIMIT, _SHRINK = (np.float32(value) for value in (1, 2, 32, 1 / 64))
_SERIES = tuple(np.float32(1 / n) for n in range(7, 1, -1))


@kernel
def _expm1(x: np.floating) -> np.floating:
    """A Taylor series, squared six times: plain arithmetic is vectorised, and a call of exp is not."""
    small = min(max(x, -_LIMIT), _LIMIT) * _SHRINK
    value = small
    for factor in _SERIES:
        value = small + small * factor * value
    for _ in range(6):
        value *= value + _TWO
    return value


@kernel
def _sigmoid(x: np.floating) -> np.floating:
    return _ONE / (_TWO + _expm1(-x))


@kernel
def _tanh(x: np.floating) -> np.floating:
    return _TWO * _sigmoid(_TWO * x) - _ONE


@kernel
def forward(
    tokens_LU: ndarray,
    inputs_WG: ndarray,
    weight_HG: ndarray,
    bias_G: ndarray,
    gates_TG: ndarray,
    before_TH: ndarray,
    inner_TH: ndarray,
    states_UH: ndarray,
) -> None:
    """Keeps each step's gates, the state before it, and the cell before it or the recurrent content."""
    units = len(weight_HG)
    gates = gates_TG.reshape(len(gates_TG), len(bias_G) // units, units)
    inputs = inputs_WG.reshape(len(inputs_WG), -1, units)
    bias, cells_UH, end = bias_G.reshape(-1, units), np.zeros_like(states_UH), 0
    for tokens in tokens_LU:
        start, end = end, end + int(np.count_nonzero(tokens))
        if start == end:
            break
        np.dot(states_UH[: end - start], weight_HG, gates_TG[start:end])
        for u in range(end - start):
            t, w = start + u, tokens[u]
            for h in range(units):
                before_TH[t, h] = states_UH[u, h]
            for k in range(len(bias)):
                if k != 2:
                    for h in range(units):
                        gates[t, k, h] = _sigmoid(gates[t, k, h] + bias[k, h] + inputs[w, k, h])
            if len(bias) == 3:
                for h in range(units):
                    inner_TH[t, h] = gates[t, 2, h] + bias[2, h]
                for h in range(units):
                    gates[t, 2, h] = _tanh(inputs[w, 2, h] + gates[t, 0, h] * inner_TH[t, h])
                for h in range(units):
                    states_UH[u, h] = gates[t, 2, h] + gates[t, 1, h] * (states_UH[u, h] - gates[t, 2, h])
            else:
                for h in range(units):
                    gates[t, 2, h] = _tanh(gates[t, 2, h] + bias[2, h] + inputs[w, 2, h])
                for h in range(units):
                    inner_TH[t, h] = cells_UH[u, h]
                    cells_UH[u, h] = gates[t, 1, h] * cells_UH[u, h] + gates[t, 0, h] * gates[t, 2, h]
                for h in range(units):
                    states_UH[u, h] = gates[t, 3, h] * _tanh(cells_UH[u, h])


@kernel
def backward(
    tokens_LU: ndarray,
    weight_GH: ndarray,
    before_TH: ndarray,
    inner_TH: ndarray,
    gates_TG: ndarray,
    to_states_UH: ndarray,
    to_inputs_WG: ndarray,
) -> None:
    """Replaces the gates by the gradients of the recurrent products."""
    units, kinds = weight_GH.shape[1], len(weight_GH) // weight_GH.shape[1]
    gates, to_inputs = gates_TG.reshape(len(gates_TG), kinds, units), to_inputs_WG.reshape(-1, kinds, units)
    # What reaches the step before through the LSTM's cell or the GRU's update gate, and not the weights.
    direct_UH, start = np.zeros_like(to_states_UH), len(gates_TG)
    for tokens in tokens_LU[::-1]:
        start, end = start - int(np.count_nonzero(tokens)), start
        if start == end:
            continue
        for u in range(end - start):
            t, w = start + u, tokens[u]
            if kinds == 3:
                for h in range(units):
                    reset, update, new = gates[t, 0, h], gates[t, 1, h], gates[t, 2, h]
                    total = to_states_UH[u, h] + direct_UH[u, h]
                    to_new = total * (_ONE - update) * (_ONE - new * new)
                    direct_UH[u, h] = total * update
                    gates[t, 0, h] = to_new * inner_TH[t, h] * reset * (_ONE - reset)
                    gates[t, 1, h] = total * (before_TH[t, h] - new) * update * (_ONE - update)
                    gates[t, 2, h] = to_new * reset
                    to_inputs[w, 2, h] += to_new
            else:
                for h in range(units):
                    admit, forget, new, show = gates[t, 0, h], gates[t, 1, h], gates[t, 2, h], gates[t, 3, h]
                    shown = _tanh(forget * inner_TH[t, h] + admit * new)
                    to_cell = direct_UH[u, h] + to_states_UH[u, h] * show * (_ONE - shown * shown)
                    direct_UH[u, h] = to_cell * forget
                    gates[t, 0, h] = to_cell * new * admit * (_ONE - admit)
                    gates[t, 1, h] = to_cell * inner_TH[t, h] * forget * (_ONE - forget)
                    gates[t, 2, h] = to_cell * admit * (_ONE - new * new)
                    gates[t, 3, h] = to_states_UH[u, h] * shown * show * (_ONE - show)
            for k in range(2 if kinds == 3 else 4):
                for h in range(units):
                    to_inputs[w, k, h] += gates[t, k, h]
        np.dot(gates_TG[start:end], weight_GH, to_states_UH[: end - start])
