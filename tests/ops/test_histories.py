import torch
from hypothesis import given
from hypothesis import strategies as st

from raytrain.ops.histories import Batch, HistoryReader
from tests.support import corpus_of, rows_for, table


def read(corpus, user, item, max_reviews=20, device="cpu"):
    """The words of the user's and the item's history, as a model gets them for this pair."""
    reader = HistoryReader(corpus, max_reviews).to(device)
    found = reader(reader.reviews(Batch.of(rows_for(corpus, [user], [item]), torch.device(device), {})))
    tokens = found.tokens_UL[found.slots][:, 0]
    tokens = tokens if found.words_W is None else found.words_W[tokens]
    texts = [
        [" ".join(corpus.words[t].as_py() for t in review if t) for review in side]
        for side in tokens.tolist()
    ]
    return [[text for text in side if text] for side in texts]


def test_the_target_is_removed_before_the_latest_are_taken_and_cut(device):
    rows = [("ann", f"item {n}", 5, f"w{n} w{n} w{n}", n, "train") for n in range(5)]
    corpus = corpus_of(table(*rows), max_words=2)
    assert read(corpus, "ann", "item 3", 3, device) == [["w4 w4", "w2 w2", "w1 w1"], []]
    assert read(corpus, "bob", "item 3", 3, device) == [[], ["w3 w3"]]


def test_one_review_under_several_items_is_read_once_and_hidden_from_all_of_them():
    corpus = corpus_of(
        table(
            ("ann", "red", 5, "fine fine", 1, "train"),
            ("ann", "blue", 5, "fine fine", 1, "train"),
            ("ann", "other", 1, "bad bad", 2, "train"),
        )
    )
    assert read(corpus, "ann", "red") == read(corpus, "ann", "blue") == [["bad bad"], []]
    assert read(corpus, "ann", "other") == [["fine fine"], []]
    assert read(corpus, "bob", "blue") == [[], ["fine fine"]]


@given(
    st.dictionaries(
        st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz")), st.sampled_from(["train", "test"])
    ),
    st.integers(1, 4),
)
def test_a_history_is_the_latest_other_training_reviews(splits, max_reviews):
    splits = {("a", "w"): "train"} | {pair: part for pair, part in splits.items() if pair != ("a", "w")}
    rows = [(*pair, 3, f"r{n} r{n}", n, part) for n, (pair, part) in enumerate(splits.items())]
    corpus = corpus_of(table(*rows))
    for target in rows:
        others = [row for row in reversed(rows) if row[5] == "train" and row != target]
        expected = [[row[3] for row in others if row[side] == target[side]][:max_reviews] for side in (0, 1)]
        assert read(corpus, *target[:2], max_reviews) == expected
