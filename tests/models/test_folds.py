"""Which ratings a pair's statistics may depend on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from raytrain.data.corpus import Rows
from raytrain.models.plus.neighbours import MAX_PARTNERS
from raytrain.training.checkpoints import serialise
from tests.reference.statistics import statistics
from tests.support import corpus_of, reviews, spec_of, table


def left_out(corpus):
    model = spec_of("mpcar-plus").build(corpus)
    return lambda rows: model.batch(rows).features_BX.numpy()


def assert_as_the_reference(corpus, rows):
    model = spec_of("mpcar-plus").build(corpus)
    expected = statistics(corpus, rows, model.state_dict())
    # From the derived features, and worked out again without them.
    for each in (model, spec_of("mpcar-plus").restore(corpus, serialise(model.state_dict()))):
        np.testing.assert_allclose(each.batch(rows).features_BX, expected, atol=1e-6)


def moved(corpus, split, rewritten, rows):
    """Whether each row's statistics change when some of a split's ratings do."""
    part = getattr(corpus, split)
    other = replace(
        corpus, **{split: part._replace(rating=np.where(rewritten, part.rating % 5 + 1, part.rating))}
    )
    before, after = (np.nan_to_num(left_out(each)(rows)) for each in (corpus, other))
    return (before != after).any(1)


def test_the_statistics_match_the_reference():
    corpus = corpus_of(reviews())
    assert_as_the_reference(corpus, Rows.joined(corpus.train, corpus.valid))


def test_rows_that_share_a_review_are_hidden_together():
    frame = reviews()
    original = frame[frame.split == "train"].iloc[[0] * 3]
    corpus = corpus_of(pd.concat([frame, original.assign(item=["small", "medium", "large"])]))
    copies = corpus.train.review == np.bincount(corpus.train.review).argmax()
    changed = moved(corpus, "train", copies, corpus.train)
    assert copies.sum() == 4
    assert not changed[copies].any()
    assert changed[~copies].any()


def test_a_held_out_users_ratings_reach_only_their_own_other_rows():
    corpus = corpus_of(reviews().drop(columns="split"), split="users")
    test = corpus.test
    theirs = test.user == np.bincount(test.user).argmax()
    row = np.arange(test.size) == theirs.argmax()
    changed = moved(corpus, "test", row, test)
    assert not changed[row | ~theirs].any()
    assert changed[theirs].any()
    for rows in (corpus.train, corpus.valid):
        assert not moved(corpus, "test", np.ones(test.size, bool), rows).any()


def test_held_out_users_do_not_even_count_in_anyone_elses_statistics():
    corpus = corpus_of(reviews().drop(columns="split"), split="users")
    without = replace(corpus, test=corpus.test.take(slice(0)))
    for rows in (corpus.train, corpus.valid):
        np.testing.assert_allclose(left_out(without)(rows), left_out(corpus)(rows), atol=1e-6)


def test_a_long_history_counts_in_full_outside_the_search_for_neighbours():
    rows = [("prolific", f"item {n}", 1 + n % 5, None, n, "train") for n in range(3 * MAX_PARTNERS)]
    corpus = corpus_of(table(*rows))
    unrated = Rows.unrated(np.array([1]), np.array([0]))
    assert_as_the_reference(corpus, unrated)
