"""MPCAR+: MPCAR's pointers over the text, and statistics of the histories, to a distribution over the stars.

Shapes: N training rows, B batch, X statistics, H hidden units, V levels.
"""

from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from raytrain.data.corpus import Corpus, Rows
from raytrain.data.tokens import RARE
from raytrain.models.base import Losses, StarModel
from raytrain.models.plus.folds import LeftOutStatistics
from raytrain.models.plus.levels import MAX_LEVELS, level_shares, rating_levels
from raytrain.models.plus.migration import from_format_1
from raytrain.models.plus.prior import Prior, Standardiser
from raytrain.models.plus.statistics import RATING_STATISTICS
from raytrain.models.plus.topics import Topics
from raytrain.models.pointers import PointerModel
from raytrain.ops.histories import Batch
from raytrain.settings import Settings

HIDDEN = 64
LIKELIHOOD_WEIGHT = 0.5
PRIOR_ROWS = 500_000  # more would cost memory and change little; a corpus is in random order
HALF_TRUST_ROWS = 12_500


class MpcarPlus(PointerModel, StarModel):
    defaults: ClassVar[dict[str, Any]] = {"learning_rate": 0.002, "weight_decay": 0.0001}
    averaged = True

    # Always MAX_LEVELS long, the last one repeated, so that no shape depends on the rows.
    levels_V: Tensor
    # The share of the network's correction that a prediction takes. From few rows it learns mostly noise,
    # and a small validation set cannot tell its lucky epochs from its good ones.
    trust: Tensor

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__(corpus, settings)
        self.topics = Topics(corpus)
        self.statistics = LeftOutStatistics(corpus, self.topics)
        self.register_buffer("levels_V", torch.zeros(MAX_LEVELS, dtype=torch.float64))
        self.register_buffer("trust", torch.ones(()))
        self.standardise = Standardiser()
        self.prior = Prior()
        self.from_statistics = nn.Linear(RATING_STATISTICS, HIDDEN)
        self.dropout = nn.Dropout(settings.dropout)
        self.correct = nn.Linear(HIDDEN, MAX_LEVELS)
        nn.init.zeros_(self.correct.weight)
        nn.init.zeros_(self.correct.bias)
        self.reads = len(corpus.words) > RARE + 1
        if self.reads:
            self.from_text = nn.Linear(2 * settings.pointers * settings.word_dim, HIDDEN, bias=False)
        else:
            for unused in (self.words, self.point, self.attend):
                unused.requires_grad_(False)
        self.register_load_state_dict_pre_hook(from_format_1)

    def start(self, corpus: Corpus) -> None:
        rows, levels = corpus.train.take(slice(PRIOR_ROWS)), rating_levels(corpus.train.rating)
        self.levels_V = torch.from_numpy(np.pad(levels, (0, MAX_LEVELS - len(levels)), "edge"))
        self.trust.fill_(1 / (1 + (HALF_TRUST_ROWS / corpus.train.size) ** 2))
        self.topics.fit(rows.review)
        statistics_NX = torch.from_numpy(self.statistics(rows))
        self.standardise.fit(statistics_NX)
        scores_N = self._scores(torch.tensor(rows.rating))
        self.prior.fit(self.standardise(statistics_NX), scores_N, self._scores(self.levels_V))

    def batch(self, rows: Rows) -> Batch:
        batch = super().batch(rows)
        return batch._replace(features_BX=torch.from_numpy(self.statistics(rows)).to(batch.user_B.device))

    def logits(self, batch: Batch) -> Tensor:
        statistics_BX = self.standardise(batch.features_BX)
        hidden_BH = self.from_statistics(statistics_BX[:, :RATING_STATISTICS])
        if self.reads:
            hidden_BH = hidden_BH + self.from_text(self.dropout(self.read(batch).transpose(0, 1).flatten(1)))
        correction_BV = self.correct(self.dropout(F.silu(hidden_BH)))
        return self.prior(statistics_BX) + correction_BV * (1 if self.training else self.trust)

    def score(self, batch: Batch) -> Tensor:
        return self.logits(batch).softmax(1) @ self._scores(self.levels_V)

    def losses(self, batch: Batch, ratings_B: Tensor) -> Losses:
        """The squared error trains the mean alone, so the likelihood is added to train the shape."""
        logits_BV, levels_V, scores_B = self.logits(batch), *map(self._scores, (self.levels_V, ratings_B))
        squares_B = (logits_BV.softmax(1) @ levels_V - scores_B).square()
        surprise_B = F.cross_entropy(logits_BV, level_shares(scores_B, levels_V), reduction="none")
        return Losses(squares_B, squares_B / 2 + LIKELIHOOD_WEIGHT * surprise_B)

    @property
    def levels(self) -> np.ndarray:
        return np.unique(self.levels_V.cpu().numpy())

    def distribution(self, batch: Batch) -> Tensor:
        return self.logits(batch)[:, : len(self.levels)].softmax(1)

    def _scores(self, ratings: Tensor) -> Tensor:
        return ((ratings - self.facts.mean) / self.facts.spread).to(self.correct.weight.dtype)
