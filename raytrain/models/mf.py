"""Biased, regularised matrix factorisation.

Shapes: B batch, K factors after one bias.
"""

from typing import Any, ClassVar

from torch import Tensor

from raytrain.data.corpus import Corpus
from raytrain.models.base import Model
from raytrain.models.layers import IdEmbedding
from raytrain.ops.histories import Batch
from raytrain.settings import Settings


class MatrixFactorisation(Model):
    uses = Model.uses | {"factors"}
    defaults: ClassVar[dict[str, Any]] = {"learning_rate": 0.003, "weight_decay": 0.0002}

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        super().__init__(corpus, settings)
        self.ids = IdEmbedding(corpus.facts, 1 + settings.factors)

    def score(self, batch: Batch) -> Tensor:
        user_BK, item_BK = self.ids(batch)
        # Doubled, so that the biases are learned sooner and decay less than the factors.
        return 2 * (user_BK[:, 0] + item_BK[:, 0]) + (user_BK[:, 1:] * item_BK[:, 1:]).sum(1)
