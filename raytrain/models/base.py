"""What every model is to the rest of the program."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from raytrain.data.corpus import Corpus, Rows
from raytrain.ops.histories import Batch, HistoryReader
from raytrain.ops.tables import Table
from raytrain.settings import Settings

SPLIT_SETTINGS = frozenset({"split", "split_seed"})
LOOP_SETTINGS = SPLIT_SETTINGS | {
    "batch_size",
    "learning_rate",
    "weight_decay",
    "optimiser",
    "epochs",
    "patience",
    "seed",
}
TEXT_SETTINGS = {"max_reviews", "max_words", "shuffle_reviews", "word_dim", "word_vectors", "freeze_words"}


class Losses(NamedTuple):
    """Of each row, in standard deviations."""

    squared_error_B: Tensor
    loss_B: Tensor


class Model(nn.Module):
    """Predicts a rating as the training mean plus `score` standard deviations, so any scale trains alike."""

    # The settings that make a difference to it; a sweep searches no others.
    uses: ClassVar[frozenset[str]] = LOOP_SETTINGS
    # Its own defaults, where they are better than the common ones.
    defaults: ClassVar[Mapping[str, Any]] = {}
    # Whether it is scored and saved with a running average of its weights, other than its tables.
    averaged: ClassVar[bool] = False
    # Whether it learns about a user or an item from their history, and not only from a trained ID.
    reads_histories: ClassVar[bool] = False

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__()
        self.facts = corpus.facts

    def start(self, corpus: Corpus) -> None:
        """Fits any constants before training. A restored model has them from its weights instead."""

    def settle(self) -> None:
        """Once the weights are final, does any work that pays over many pairs. Predictions stay the same."""

    def batch(self, rows: Rows) -> Batch:
        """The rows as this model reads them, on its device. Work that needs no weights is done here, once."""
        return Batch.of(rows, next(self.parameters()).device)

    def score(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def losses(self, batch: Batch, ratings_B: Tensor) -> Losses:
        """Equation 13."""
        squares_B = (self.score(batch) - (ratings_B - self.facts.mean) / self.facts.spread).square()
        return Losses(squares_B, squares_B / 2)

    def forward(self, batch: Batch, ratings_B: Tensor | None = None) -> Tensor | Losses:
        """The predictions or, given the true ratings, their losses: DDP sees only what passes here."""
        if ratings_B is not None:
            return self.losses(batch, ratings_B)
        return self.facts.mean + self.facts.spread * self.score(batch)


class SolvedModel(Model):
    """A model that is fitted directly, once, and not by the training loop."""

    uses: ClassVar[frozenset[str]] = SPLIT_SETTINGS

    choice: Tensor  # its few settings that are chosen on validation

    def solve(self, corpus: Corpus) -> None:
        """Sets the weights from the training rows and `choice`."""

    def choose(self, corpus: Corpus, valid_mse: Callable[[], float]) -> None:
        """Solves it with the best `choice`. `valid_mse` scores the weights as they stand."""
        raise NotImplementedError


class StarModel(Model):
    """A model whose prediction is the mean of a distribution over rating levels."""

    @property
    def levels(self) -> np.ndarray:
        """The levels, lowest first, on the ratings' own scale."""
        raise NotImplementedError

    def distribution(self, batch: Batch) -> Tensor:
        """Each row's probability of each level."""
        raise NotImplementedError


class TextModel(Model):
    """A model that reads the user's and the item's reviews."""

    uses = LOOP_SETTINGS | TEXT_SETTINGS | {"dropout"}
    reads_histories = True

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__(corpus, settings)
        self.reader = HistoryReader(corpus, settings.max_reviews)
        self.words = Table(len(corpus.words), settings.word_dim, scale=0.1)
        if corpus.vectors is not None:
            pretrained = self.words.weight.new_tensor(corpus.vectors)
            self.words.weight.data = pretrained.where(pretrained.any(1, keepdim=True), self.words.weight.data)
        self.words.requires_grad_(not settings.freeze_words)


class TowerModel(TextModel):
    """A text model that reads each side without regard to the other, so that evaluation reads each once."""

    def encode(self, side: int, batch: Batch, reviews_BR: Tensor) -> Tensor:
        raise NotImplementedError

    def join(self, batch: Batch, user_BF: Tensor, item_BF: Tensor) -> Tensor:
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        sides = enumerate(self.reader.reviews(batch))
        return self.join(batch, *(self.encode(side, batch, reviews_BR) for side, reviews_BR in sides))


class Evidence(NamedTuple):
    side: int  # 0 for the user's history, 1 for the item's
    review: int
    weight: float  # its share of the side's attention
    words: list[float]  # the attention on each of its words


class AttentiveModel(TextModel):
    """A text model that can show what it attended to."""

    def evidence(self, batch: Batch) -> Iterator[Evidence]:
        """For a batch of one pair, each side's reviews, weightiest first."""
        raise NotImplementedError
