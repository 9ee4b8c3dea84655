"""Ratings for pairs of IDs."""

import pandas as pd

from raytrain.data.reading.readers import frame_columns
from raytrain.inference.predictor import Predictor
from raytrain.models.base import DistributionModel
from raytrain.settings import ReadOptions

PAIR = ("user", "item")


def predictions(predictor: Predictor, pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = (
        pd.DataFrame(frame_columns(pairs, ReadOptions(), PAIR), copy=False)
        if set(PAIR) - set(pairs)
        else pairs
    )
    model, rows, levels = predictor.rating_model, predictor.rows(pairs), {}
    if isinstance(model, DistributionModel):
        shares = model.probabilities(rows, predictor.precomputed)
        ratings = model.metadata.clip(shares @ model.levels)
        levels = {f"p_{level:.10g}": share for level, share in zip(model.levels, shares.T, strict=True)}
    else:
        ratings = model.predict(rows, predictor.precomputed)
    unseen = {"unseen_user": ~predictor.known_U[rows.user], "unseen_item": ~predictor.known_I[rows.item]}
    ids = {role: pairs[role].array for role in PAIR}
    return pd.DataFrame({**ids, "prediction": ratings, **unseen, **levels}, index=pairs.index)
