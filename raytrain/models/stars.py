"""The rating levels, and a first distribution over them that is solved rather than trained.

Shapes: N training rows, B batch, X statistics, V levels. Ratings are in standard deviations from the mean.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain.models.pointers import MASKED
from raytrain.models.statistics import BIAS_COLUMNS, STATISTICS

MAX_LEVELS = 21
# The biases go almost free, so that the fit starts from them and all else is a shrunk residual.
BIAS_RIDGE, RIDGE = 30, 2000
SAMPLE = 20_000  # rows enough to fit two numbers a level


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


def _likeliest(estimates_N: Tensor, shares_NV: Tensor) -> tuple[Tensor, Tensor]:
    """Each level's intercept and slope in a multinomial regression of the shares on the estimates."""
    estimates_N, shares_NV = estimates_N.double(), shares_NV.double()
    logits_V = shares_NV.mean(0).log().clamp(min=MASKED).requires_grad_()
    slopes_V = torch.zeros_like(logits_V, requires_grad=True)
    optimiser = torch.optim.LBFGS([logits_V, slopes_V], max_iter=50, line_search_fn="strong_wolfe")

    def surprise() -> Tensor:
        optimiser.zero_grad()
        # The penalty keeps the slopes finite when a few rows can be fitted exactly.
        penalty = slopes_V.square().sum() / (10 * len(shares_NV))
        loss = F.cross_entropy(logits_V + estimates_N.outer(slopes_V), shares_NV) + penalty
        loss.backward()
        return loss

    optimiser.step(surprise)
    return logits_V.detach().float(), slopes_V.detach().float()


class Standardiser(nn.Module):
    """Gives each statistic unit variance, after holding it to the range that training saw.

    A missing one becomes the mean: a stranger is taken for an average user or item, and not for the
    extreme case of one with few ratings.
    """

    low_X: Tensor
    high_X: Tensor
    mean_X: Tensor
    spread_X: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("low_X", "high_X", "mean_X", "spread_X"):
            self.register_buffer(name, torch.ones(STATISTICS))

    def fit(self, statistics_NX: Tensor) -> None:
        mean_X = statistics_NX.nanmean(0).nan_to_num()
        statistics_NX = statistics_NX.where(statistics_NX.isfinite(), mean_X)
        self.low_X, self.high_X = statistics_NX.amin(0), statistics_NX.amax(0)
        self.mean_X, self.spread_X = mean_X, statistics_NX.std(0, correction=0).clamp(min=0.01)

    def forward(self, statistics_BX: Tensor) -> Tensor:
        return ((statistics_BX.clamp(self.low_X, self.high_X) - self.mean_X) / self.spread_X).nan_to_num()


class LinearPrior(nn.Module):
    """Logits of the levels from a ridge regression: each is linear in its estimate."""

    weights_X: Tensor
    logits_V: Tensor
    slopes_V: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights_X", torch.zeros(STATISTICS))
        self.register_buffer("logits_V", torch.zeros(MAX_LEVELS))
        self.register_buffer("slopes_V", torch.zeros(MAX_LEVELS))

    def fit(self, statistics_NX: Tensor, scores_N: Tensor, levels_V: Tensor) -> None:
        ridge_X = torch.full((STATISTICS,), RIDGE, dtype=torch.float64)
        ridge_X[BIAS_COLUMNS] = BIAS_RIDGE
        gram_XX, totals_X = statistics_NX.T @ statistics_NX, statistics_NX.T @ scores_N
        self.weights_X = torch.linalg.solve(gram_XX + ridge_X.diag(), totals_X.double()).float()

        shares_NV = level_shares(scores_N[:SAMPLE], levels_V)
        self.logits_V, self.slopes_V = _likeliest(statistics_NX[:SAMPLE] @ self.weights_X, shares_NV)

    def forward(self, statistics_BX: Tensor) -> Tensor:
        return self.logits_V + (statistics_BX @ self.weights_X)[:, None] * self.slopes_V
