import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raytrain import InputError
from raytrain.data.corpus import SPLITS
from tests.reference.inputs import history
from tests.support import corpus_of, reviews, table


def parts(corpus):
    """(user, item) -> (split, rating)."""
    users, items = corpus.users.to_pylist(), corpus.items.to_pylist()
    return {
        (users[user], items[item]): (split, rating)
        for split in SPLITS
        for user, item, _, rating, _ in zip(*getattr(corpus, split), strict=True)
    }


def unsplit(rows=400):
    return reviews(rows).drop(columns="split")


def test_the_random_split_is_80_10_10_and_follows_its_seed():
    corpus = corpus_of(unsplit())
    assert (corpus.train.size, corpus.valid.size, corpus.test.size) == (320, 40, 40)
    assert parts(corpus) != parts(corpus_of(unsplit(), split_seed=1))


def test_the_time_split_holds_out_the_latest_rows_and_never_parts_a_day():
    corpus = corpus_of(frame := unsplit(), split="time")
    assert (corpus.train.size, corpus.valid.size, corpus.test.size) == (320, 40, 40)
    corpus = corpus_of(frame.assign(time=(frame.time // 10**7).mask(frame.index < 9)), split="time")
    assert (
        np.nanmax(corpus.train.time)
        < corpus.valid.time.min()
        <= corpus.valid.time.max()
        < corpus.test.time.min()
    )
    for time, cause in ((np.nan, "the time split needs times"), (5, "Too many of them have the same time")):
        with pytest.raises(InputError, match=cause):
            corpus_of(frame.assign(time=time), split="time")


def test_the_random_split_is_the_same_in_every_release():
    frame = pd.DataFrame({"user": list("abcdefghij"), "item": "x", "rating": 1.0})
    held_out = {split: user for (user, _), (split, _) in parts(corpus_of(frame)).items() if split != "train"}
    assert held_out == {"valid": "c", "test": "a"}


@given(st.integers(0, 1000), st.sampled_from(["random", "last", "users"]))
def test_a_corpus_does_not_depend_on_the_order_of_its_rows(seed, split):
    frame = unsplit(100).assign(time=lambda rows: rows.time % 3)
    frame = pd.concat([frame, frame[:20].assign(rating=0.5, text="again")], ignore_index=True)
    corpus, shuffled = (
        corpus_of(rows, split=split) for rows in (frame, frame.sample(frac=1, random_state=seed))
    )
    assert parts(corpus) == parts(shuffled)
    np.testing.assert_equal(tuple(corpus.text), tuple(shuffled.text))


def test_a_split_column_is_used_as_given_and_not_beside_a_named_split():
    frame = reviews()
    assert parts(corpus_of(frame)) == {(r.user, r.item): (r.split, r.rating) for r in frame.itertuples()}
    with pytest.raises(InputError, match="a split of its own"):
        corpus_of(frame, split="random")


def test_the_last_split_holds_out_the_two_latest_of_users_with_three():
    rows = [("ann", item, 3, time) for item, time in zip("abcd", (4, 1, 3, 2), strict=True)]
    frame = table(*rows, ("bob", "a", 3, 1), ("bob", "b", 3, 2), columns=("user", "item", "rating", "time"))
    held_out = {
        pair: split for pair, (split, _) in parts(corpus_of(frame, split="last")).items() if split != "train"
    }
    assert held_out == {("ann", "a"): "test", ("ann", "c"): "valid"}
    with pytest.raises(InputError, match="needs times"):
        corpus_of(frame.drop(columns="time"), split="last")


def test_held_out_users_have_a_history_but_no_id_and_never_enter_an_items():
    corpus = corpus_of(unsplit(), split="users")
    held_out = np.concatenate([corpus.valid.user, corpus.test.user])
    assert held_out.min() > corpus.metadata.known_users == corpus.train.user.max()
    assert not set(corpus.valid.user) & set(corpus.test.user)
    user, _, review, *_ = (column[0] for column in corpus.test)
    assert len(history(corpus, user, review, 99)) == (held_out == user).sum() - 1
    in_items = corpus.text.history[corpus.text.history_offsets[len(corpus.users)] :]
    assert set(in_items) == set(corpus.train.review)


def test_a_tie_between_repeats_favours_no_rating():
    rows = [(f"user {n}", "x", stars) for n in range(200) for stars in (1, 5)]
    assert 2.5 < corpus_of(table(*rows, columns=("user", "item", "rating"))).all_rows().rating.mean() < 3.5


def test_a_repeated_pair_keeps_its_latest_row():
    corpus = corpus_of(
        table(*(("ann", "x", stars, None, time, "train") for stars, time in [(1, 1), (2, 3), (3, 2)]))
    )
    assert parts(corpus)["ann", "x"] == ("train", 2)
    assert corpus.metadata.notes[0].startswith("2 rows dropped")


@pytest.mark.parametrize("split", ["random", "last"])
def test_one_review_under_several_items_stays_in_one_split(split):
    frame = unsplit()
    corpus = corpus_of(
        pd.concat([frame, frame.assign(item=frame["item"] + " in blue")], ignore_index=True), split=split
    )
    found = parts(corpus)
    assert all(found[user, item] == found[user, item.removesuffix(" in blue")] for user, item in found)
    assert corpus.metadata.notes == ["800 rows share their review with another item's row"]


def test_the_scale_and_the_vocabulary_come_from_training_rows():
    rows = [("a", "x", 2, "seen seen once", 1, "train"), ("b", "x", 4.5, None, 1, "train")]
    corpus = corpus_of(table(*rows, ("c", "x", 10, "held held", 1, "test")))
    assert (corpus.metadata.lowest, corpus.metadata.highest, corpus.metadata.mean) == (2, 4.5, 3.25)
    assert corpus.words.to_pylist()[2:] == ["seen"]


def test_shuffled_reviews_keep_the_rows_and_the_words_but_not_their_pairing():
    real, shuffled = (corpus_of(reviews(), shuffle_reviews=flag) for flag in (False, True))
    texts = [
        [tuple(part) for part in np.split(c.text.tokens, c.text.token_offsets[1:-1])]
        for c in (real, shuffled)
    ]
    assert parts(real) == parts(shuffled)
    assert sorted(texts[0]) == sorted(texts[1])
    assert np.mean([a == b for a, b in zip(*texts, strict=True)]) < 0.05


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="3 rows leave none for the valid split"):
        corpus_of(unsplit()[:3])
