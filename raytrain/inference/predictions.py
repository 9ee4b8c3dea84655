"""Ratings for pairs of IDs."""

import numpy as np
import pandas as pd
import pyarrow as pa

from raytrain.data.corpus import Corpus
from raytrain.data.values import as_text
from raytrain.messages import InputError
from raytrain.models.base import Model, StarModel
from raytrain.training.evaluation import predict, probabilities


def as_ids(values: pd.Series, role: str) -> pa.Array:
    if (ids := as_text(values)).isna().any():
        raise InputError(f"Every row needs a {role} ID.")
    return pa.array(ids, pa.string())


def seen(model: Model, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """For each user number and each item number, whether the model knows anything about it."""
    users, items = np.arange(len(corpus.users)), np.arange(len(corpus.items))
    if model.reads_histories:
        return np.isin(users, corpus.readable_rows().user), np.isin(items, corpus.train.item)
    facts = corpus.facts
    return (users > 0) & (users <= facts.known_users), (items > 0) & (items <= facts.known_items)


def predictions(model: Model, corpus: Corpus, pairs: pd.DataFrame) -> pd.DataFrame:
    if missing := [role for role in ("user", "item") if role not in pairs]:
        raise InputError(f"The pairs have no {missing[0]} column.")
    rows = corpus.rows_for(as_ids(pairs["user"], "user"), as_ids(pairs["item"], "item"))
    if rows.size > corpus.train.size / 10:  # so many pairs would read most reviews more than once
        model.settle()
    seen_users, seen_items = seen(model, corpus)
    stars = {}
    if isinstance(model, StarModel):
        shares = probabilities(model, rows) if rows.size else np.empty((0, len(model.levels)))
        ratings = (shares @ model.levels).clip(corpus.facts.lowest, corpus.facts.highest)
        stars = {f"p_{level:.10g}": share for level, share in zip(model.levels, shares.T, strict=True)}
    else:
        ratings = predict(model, rows)
    flags = {"unseen_user": ~seen_users[rows.user], "unseen_item": ~seen_items[rows.item]}
    return pairs[["user", "item"]].assign(prediction=ratings, **flags, **stars)
