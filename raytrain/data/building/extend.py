"""More reviews for a trained model's corpus. Its vocabulary, its constants and its trained IDs stay."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from raytrain.data.building.build import beginnings, histories, mentions_of, number_reviews, offsets
from raytrain.data.building.repeats import latest_of_each_pair
from raytrain.data.building.tokens import tokenise_with
from raytrain.data.corpus import Corpus, Rows, Text, numbers_of, pair_keys
from raytrain.messages import InputError


def extended(corpus: Corpus, table: pd.DataFrame) -> Corpus:
    """The table's rows become the latest training rows, in place of any earlier ones of the same pairs."""
    table = latest_of_each_pair(table, corpus.metadata.settings.split_seed)
    _check_scale(table.rating, corpus.metadata.lowest, corpus.metadata.highest)
    users, items = _with_new(corpus.users, table.user), _with_new(corpus.items, table["item"])
    every_row = np.ones(len(table), bool)
    number, texts = number_reviews(table, every_row)
    before = len(corpus.text.token_offsets) - 2 if corpus.text else corpus.all_rows().review.max()
    user, item = numbers_of(pa.array(table.user), users), numbers_of(pa.array(table["item"]), items)
    new = Rows(user, item, np.where(number > 0, number + before, 0).astype(np.int32), table.rating.to_numpy())

    def kept(rows: Rows) -> Rows:
        return rows.take(~np.isin(pair_keys(rows.user, rows.item), pair_keys(new.user, new.item)))

    train, valid, test = Rows.joined(kept(corpus.train), new), kept(corpus.valid), kept(corpus.test)
    grown = replace(corpus, users=users, items=items, train=train, valid=valid, test=test, features={})
    if corpus.text is None:
        return grown

    old, max_words = corpus.text, corpus.metadata.settings.max_words
    tokens, lengths = tokenise_with(corpus.words, texts, max_words)
    latest = mentions_of(new, table.time.to_numpy(), lengths[number] > 0, every_row, len(users))
    earlier = _remaining_mentions(old, len(corpus.users), grown)
    text = Text(
        np.append(old.tokens, tokens),
        offsets(np.append(np.diff(old.token_offsets), lengths[1:])),
        *histories(pd.concat([latest, earlier]), len(users) + len(items)),
    )
    if corpus.raw_text is not None:
        more = beginnings(texts[1:], max_words).cast(corpus.raw_text.type)
        grown = replace(grown, raw_text=pa.chunked_array([*corpus.raw_text.chunks, *more.chunks]))
    return replace(grown, text=text)


def _remaining_mentions(old: Text, old_users: int, grown: Corpus) -> pd.DataFrame:
    """The old histories as (owner, review), renumbered for the grown corpus and less any replaced reviews."""
    owner = np.repeat(np.arange(len(old.history_offsets) - 1), np.diff(old.history_offsets))
    owner[owner >= old_users] += len(grown.users) - old_users
    rows = grown.all_rows()
    remaining = pair_keys(np.append(rows.user, len(grown.users) + rows.item), np.tile(rows.review, 2))
    kept = np.isin(pair_keys(owner, old.history), remaining)
    return pd.DataFrame({"owner": owner[kept], "review": old.history[kept]})


def _check_scale(ratings: pd.Series, lowest: float, highest: float) -> None:
    # The training rows may have missed the very ends of the scale.
    beyond = (ratings - ratings.clip(lowest, highest)).abs()
    if len(off := ratings[beyond > (highest - lowest) / 3]):
        raise InputError(
            f"A new review's rating, {off.iloc[0]:g}, is off the model's scale of {lowest:g} to {highest:g}."
        )


def _with_new(known: pa.Array, ids: pd.Series) -> pa.Array:
    distinct = pa.array(ids.unique()).cast(known.type)
    return pa.concat_arrays([known, distinct.filter(pc.invert(pc.is_in(distinct, known)))])
