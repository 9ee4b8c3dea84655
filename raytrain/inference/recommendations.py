"""The items that suit each user best, with reasons.

Shapes: B users, H rows of their histories, I items, T ranks, R reasons, N listed items.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray
from scipy import sparse

from raytrain.data.choices import Choices
from raytrain.data.corpus import offsets
from raytrain.data.index import IdIndex
from raytrain.data.reading.values import as_text
from raytrain.inference.items import ItemDetails, with_titles
from raytrain.inference.predictor import Predictor
from raytrain.messages import InputError, check_count, say
from raytrain.models.base import Eligible, RankingModel

MOST_REASONS = 3
LEAST_REASON = 1 / 3  # of the strongest one's contribution
DISLIKED = 1.5  # standard deviations below the mean; such an item is a reason only if no other is
BLOCK_ITEMS = 20_000  # listed in one block
_CONTRIBUTIONS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Recommender:
    """One request's models and limits. It can be sent to a worker, and called on any block of users."""

    ranker: Predictor
    rater: Predictor | None  # gives a rating beside a ranking model's score
    details: ItemDetails | None
    top: int
    allowed_I: ndarray
    excluded: pd.Series  # items' numbers, by their user's ID

    @classmethod
    def of(
        cls,
        ranker: Predictor,
        rater: Predictor | None,
        details: ItemDetails | None,
        top: int,
        among: pd.DataFrame | None = None,
        exclude: pd.DataFrame | None = None,
    ) -> Self:
        """A row of `exclude` is for all users, unless it names one."""
        check_count(top, "--top")
        allowed_I = allowed_items(ranker.index.ids["item"], None if among is None else among["item"])
        excluded = pd.Series(dtype=int)
        if exclude is not None:
            numbers = ranker.index.numbers("item", exclude["item"])
            if len(numbers) and not numbers.any():
                say(f"The model knows none of the items of --exclude, such as {exclude['item'].iloc[0]!r}.")
            by_user = exclude.reindex(columns=["user"]).user.notna().to_numpy()
            allowed_I[numbers[~by_user]] = False
            if by_user.any():
                excluded = pd.Series(numbers[by_user], _user_keys(ranker, exclude.user[by_user]), name="item")
        return cls(ranker, rater, details, top, allowed_I, excluded)

    def __call__(self, users: pd.Series) -> pd.DataFrame:
        """`fallback` marks a user that the model knows nothing about."""
        ranker = self.ranker
        choices = ranker.choices.take(ranker.index.numbers("user", users))
        item_BT, score_BT = ranker.recommend(choices, self.top, self._eligible(users, choices))
        row_N, rank_N = item_BT.nonzero()
        score_BT = score_BT.astype(np.float32) if isinstance(ranker.model, RankingModel) else score_BT
        table = pd.DataFrame(
            {
                "user": users.array[row_N] if len(users) else pd.array([], dtype=str),
                "item": ranker.corpus.items.take(item_BT[row_N, rank_N]).to_pandas(),
                "score" if isinstance(ranker.model, RankingModel) else "prediction": score_BT[row_N, rank_N],
            }
        )
        if self.rater:
            table["prediction"] = self.rater.rating_model.predict(
                self.rater.rows(table), self.rater.precomputed
            )
        table["rank"] = rank_N + 1
        if isinstance(ranker.model, RankingModel):
            table = table.assign(**self._because(reasons(ranker.model, choices, item_BT)[row_N, rank_N]))
        table["fallback"] = ~ranker.known_U[choices.user_B[row_N]]
        return with_titles(table, self.details)

    def _eligible(self, users: pd.Series, choices: Choices) -> Eligible:
        barred_BI = choices.matrix()
        if len(self.excluded):
            asked = pd.DataFrame({"key": _user_keys(self.ranker, users).array, "row": np.arange(len(users))})
            pairs = asked.join(self.excluded, on="key", how="inner")
            barred_BI = barred_BI + sparse.csr_array(
                (np.ones(len(pairs)), (pairs.row, pairs["item"])), barred_BI.shape
            )
        return Eligible(barred_BI, self.allowed_I)

    def _because(self, item_NR: ndarray) -> dict[str, pd.Series]:
        names = {"because": (ids := self.ranker.corpus.items.take(item_NR[item_NR > 0]).to_pandas())}
        if self.details:
            names["because_titles"] = self.details.names(ids)
        starts = offsets((item_NR > 0).sum(1))
        lists = {
            key: pa.ListArray.from_arrays(starts, pa.array(own.tolist(), pa.string()))
            for key, own in names.items()
        }
        return {key: pc.binary_join(own, "; ").to_pandas() for key, own in lists.items()}


def blocks_of_users(users: pd.Series, top: int) -> Iterator[pd.Series]:
    """There is at least one."""
    size = max(BLOCK_ITEMS // top, 1)
    return (users.iloc[start : start + size] for start in range(0, max(len(users), 1), size))


def allowed_items(index: IdIndex, among: pd.Series | None) -> ndarray:
    allowed_I = np.full(len(index.exact), among is None)
    if among is not None:
        allowed_I[numbers := index.numbers(as_text(among).fillna(""))] = True
        if len(numbers) and not numbers.any():
            raise InputError(f"The model knows none of the items of --among, such as {among.iloc[0]!r}.")
        if strangers := among[numbers == 0].nunique():
            say(f"The model does not know {strangers:,} of the items of --among, and cannot list them.")
    allowed_I[0] = False
    return allowed_I


def reasons(model: RankingModel, choices: Choices, item_BT: ndarray) -> ndarray:
    """[B, T, R]: the items of each history that raise a score most, the strongest first, and then zeros."""
    item_BTR = np.zeros((*item_BT.shape, MOST_REASONS), np.int64)
    part_B = choices.starts[:-1] * item_BT.shape[1] // _CONTRIBUTIONS_AT_ONCE
    for part in np.unique(part_B):
        users = np.flatnonzero((part_B == part) & (choices.lengths_B > 0))
        own = choices.take(users)
        if not len(users) or (left_HT := model.contributions(own, item_BT[users])) is None:
            continue
        first, owner_H, position_H1 = own.starts[:-1], own.owner_H, np.arange(own.rows.size)[:, None]
        least_BT = (LEAST_REASON * np.maximum.reduceat(left_HT, first)).clip(min=1e-6)
        liked_H1 = own.rows.rating[:, None] >= model.metadata.mean - DISLIKED * model.metadata.spread
        has_liked_BT = np.maximum.reduceat(left_HT * liked_H1, first) >= least_BT
        left_HT = left_HT * (liked_H1 | ~has_liked_BT[owner_H])
        for place in range(MOST_REASONS):
            most_BT = np.maximum.reduceat(left_HT, first)
            row_BT = np.minimum.reduceat(
                np.where(left_HT == most_BT[owner_H], position_H1, len(left_HT) - 1), first
            )
            item_BTR[users, :, place] = own.rows.item[row_BT] * (most_BT >= least_BT)
            np.put_along_axis(left_HT, row_BT, 0, axis=0)
    return item_BTR


def _user_keys(predictor: Predictor, users: pd.Series) -> pd.Series:
    """The corpus's own spelling of each ID, or the given one for a user that it lacks."""
    numbers = predictor.index.numbers("user", users)
    known = pd.Series(predictor.corpus.users.take(numbers).to_pandas().array, users.index)
    return known.where(numbers > 0, users.astype("str").str.strip())
