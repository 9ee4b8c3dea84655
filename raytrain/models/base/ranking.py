"""Models that rank items by how likely a user is to choose them.

Shapes: B users, I items of the corpus, K items of the training rows, T ranks. Item 0 is no item.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from numpy import ndarray
from scipy import sparse
from torch import Tensor

from raytrain.models.base.model import Losses, Model, Precomputed
from raytrain.models.layers import MASKED

SCORES_AT_ONCE = 2**22


class RankingModel(Model):
    """Gives `item_scores`. One that cannot score every item gives `top_items` and `losses` instead."""

    task = "ranking"
    reads_histories: ClassVar[bool] = True

    @classmethod
    def largest_batch(cls, settings: Mapping[str, Any], items: int) -> int:
        return SCORES_AT_ONCE // items

    def item_scores(self, user_B: Tensor, history_BK: Tensor) -> Tensor:
        """[B, K], higher for a likelier choice. A history has a 1 for each item that the user chose."""
        raise NotImplementedError

    def losses(self, user_B: ndarray, history_BI: sparse.csr_array, item_B: ndarray) -> Losses:
        """Softmax cross-entropy of each chosen item, among the items that are not in the history."""
        history_BK = self._dense(history_BI)[:, : 1 + self.metadata.known_items]
        scores_BK = self.item_scores(self._numbers(user_B), history_BK).masked_fill(history_BK > 0, MASKED)
        losses_B = F.cross_entropy(
            scores_BK[:, 1:], (self._numbers(item_B) - 1).clamp(min=0), reduction="none"
        )
        return Losses(losses_B, losses_B)

    def top_items(
        self, user_B: ndarray, history_BI: sparse.csr_array, top: int, precomputed: Precomputed
    ) -> tuple[ndarray, ndarray]:
        """The best items [B, T] outside each history, and their scores. A short list ends in zeros."""
        chosen_BI, known = self._dense(history_BI), 1 + self.metadata.known_items
        scores_BI = torch.full_like(chosen_BI, MASKED)  # items that training never saw come last
        scores_BI[:, :known] = self.item_scores(self._numbers(user_B), chosen_BI[:, :known])
        scores_BI[:, 0] = -torch.inf
        scores_BT, items_BT = scores_BI.masked_fill(chosen_BI > 0, -torch.inf).topk(top)
        return (items_BT * (scores_BT != -torch.inf)).cpu().numpy(), scores_BT.cpu().numpy()

    @torch.no_grad()
    def rank(
        self, user_B: ndarray, history_BI: sparse.csr_array, top: int, precomputed: Precomputed | None = None
    ) -> tuple[ndarray, ndarray]:
        """`top_items` for any number of users."""
        top, step = min(top, history_BI.shape[1]), self.users_at_once(history_BI)
        items_BT, scores_BT = np.zeros((len(user_B), top), np.int64), np.zeros((len(user_B), top))
        for start in range(0, len(user_B), step):
            block = slice(start, start + step)
            found = self.eval().top_items(user_B[block], history_BI[block], top, precomputed or {})
            items_BT[block], scores_BT[block] = found
        return items_BT, scores_BT

    def users_at_once(self, history_BI: sparse.csr_array) -> int:
        return max(1, SCORES_AT_ONCE // history_BI.shape[1])

    def _dense(self, history_BI: sparse.csr_array) -> Tensor:
        return torch.from_numpy(history_BI.toarray() > 0).to(self.device, torch.float32)

    def _numbers(self, numbers_B: ndarray) -> Tensor:
        return torch.tensor(numbers_B, dtype=torch.long, device=self.device)
