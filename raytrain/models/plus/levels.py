"""The levels of a rating scale, over which a prediction is distributed.

Shapes: N training rows, B batch, V levels.
"""

import numpy as np
import torch
from torch import Tensor

MAX_LEVELS = 21


def rating_levels(ratings_N: np.ndarray) -> np.ndarray:
    """The distinct ratings or, if there are too many, evenly spaced quantiles from lowest to highest."""
    levels_V = np.unique(ratings_N)
    if len(levels_V) > MAX_LEVELS:
        return np.unique(np.quantile(ratings_N, np.linspace(0, 1, MAX_LEVELS), method="nearest"))
    return levels_V


def level_shares(scores_B: Tensor, levels_V: Tensor) -> Tensor:
    """Each rating divided between the levels on either side of it, in shares whose mean it is."""
    gaps_V = levels_V.diff()
    passed_BV = ((scores_B[:, None] - levels_V[:-1]) / gaps_V.clamp(min=1e-12)).clamp(0, 1) * (gaps_V > 0)
    ones_B1 = torch.ones_like(scores_B[:, None])
    return -passed_BV.diff(prepend=ones_B1, append=0 * ones_B1)
