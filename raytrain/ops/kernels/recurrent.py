"""An LSTM or a GRU over texts sorted longest first, so that each step works on those not yet ended.

The gates are in torch's order: input, forget, content and output, or reset, update and content.

Shapes: U texts, L steps, T words of all texts in step order, W words, H units, G gates (4 H or 3 H).
"""

import numpy as np
from numpy import ndarray

from raytrain.ops.kernels import kernel

_ONE, _TWO, _LIMIT, _SHRINK = (np.float32(value) for value in (1, 2, 32, 1 / 64))
_SERIES = tuple(np.float32(1 / n) for n in range(7, 1, -1))


@kernel
def _expm1(x: np.floating) -> np.floating:
    """In plain arithmetic, which is vectorised where a library call is not: a series, squared six times."""
    small = min(max(x, -_LIMIT), _LIMIT) * _SHRINK  # type: ignore[call-overload]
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
    units, size = weight_HG.shape
    cells_UH, end = np.zeros_like(states_UH), 0
    for tokens in tokens_LU:
        start, end = end, end + np.count_nonzero(tokens)
        if start == end:
            break
        np.dot(states_UH[: end - start], weight_HG, gates_TG[start:end])
        for u in range(end - start):
            gates, inputs, inner, before = (
                gates_TG[start + u],
                inputs_WG[tokens[u]],
                inner_TH[start + u],
                before_TH[start + u],
            )
            state, cell = states_UH[u], cells_UH[u]
            for h in range(units):
                before[h] = state[h]
            for g in range(2 * units):
                gates[g] = _sigmoid(gates[g] + bias_G[g] + inputs[g])
            second, content, given, bias = (
                gates[units:],
                gates[2 * units :],
                inputs[2 * units :],
                bias_G[2 * units :],
            )
            if size == 3 * units:
                for h in range(units):
                    inner[h] = content[h] + bias[h]
                for h in range(units):
                    content[h] = _tanh(given[h] + gates[h] * inner[h])
                for h in range(units):
                    state[h] = content[h] + second[h] * (state[h] - content[h])
                continue
            output, output_given, output_bias = content[units:], given[units:], bias[units:]
            for h in range(units):
                content[h] = _tanh(content[h] + bias[h] + given[h])
            for h in range(units):
                output[h] = _sigmoid(output[h] + output_bias[h] + output_given[h])
            for h in range(units):
                inner[h] = cell[h]
                cell[h] = second[h] * cell[h] + gates[h] * content[h]
            for h in range(units):
                state[h] = output[h] * _tanh(cell[h])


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
    size, units = weight_GH.shape
    # What reaches the step before without passing the weights: through the LSTM's cell or the GRU's update gate.
    direct_UH, start = np.zeros_like(to_states_UH), len(gates_TG)
    for tokens in tokens_LU[::-1]:
        start, end = start - np.count_nonzero(tokens), start
        if start == end:
            continue
        for u in range(end - start):
            gates, inner, to_inputs = gates_TG[start + u], inner_TH[start + u], to_inputs_WG[tokens[u]]
            to_state, direct, second, content = (
                to_states_UH[u],
                direct_UH[u],
                gates[units:],
                gates[2 * units :],
            )
            if size == 3 * units:
                before, to_given = before_TH[start + u], to_inputs[2 * units :]
                for h in range(units):
                    total, reset, update, new = to_state[h] + direct[h], gates[h], second[h], content[h]
                    to_new = total * (_ONE - update) * (_ONE - new * new)
                    direct[h] = total * update
                    gates[h] = to_new * inner[h] * reset * (_ONE - reset)
                    second[h] = total * (before[h] - new) * update * (_ONE - update)
                    content[h] = to_new * reset
                    to_given[h] += to_new
            else:
                output = content[units:]
                for h in range(units):
                    admit, forget, new, show = gates[h], second[h], content[h], output[h]
                    shown = _tanh(forget * inner[h] + admit * new)
                    to_cell = direct[h] + to_state[h] * show * (_ONE - shown * shown)
                    direct[h] = to_cell * forget
                    gates[h] = to_cell * new * admit * (_ONE - admit)
                    second[h] = to_cell * inner[h] * forget * (_ONE - forget)
                    content[h] = to_cell * admit * (_ONE - new * new)
                    output[h] = to_state[h] * shown * show * (_ONE - show)
            for g in range(2 * units if size == 3 * units else size):
                to_inputs[g] += gates[g]
        np.dot(gates_TG[start:end], weight_GH, to_states_UH[: end - start])
