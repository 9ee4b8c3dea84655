import numpy as np
import pytest
import torch

from raytrain.ops.averaging import WeightAverage


def test_later_steps_count_for_more_and_training_goes_on_from_the_last(device):
    weight = torch.nn.Parameter(torch.full((2, 3), 99.0, device=device))
    average, steps = WeightAverage([weight]), np.arange(1, 9)
    for step in steps:
        weight.data.fill_(step)
        average.update()
    with average.applied():
        expected = np.average(steps, weights=steps * (steps + 1) * (steps + 2))
        assert weight.mean().item() == pytest.approx(expected)
    assert (weight == steps[-1]).all()
