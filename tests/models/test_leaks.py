"""Two promises for every model, and proof that each check notices when its guard is gone."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
import torch

from raytrain.data import build
from raytrain.data.tokens import tokenise_with
from raytrain.models import MODELS, model_class, mpcar_plus
from raytrain.models.base import TextModel
from raytrain.ops.histories import HistoryReader
from raytrain.training.checkpoints import serialise
from tests.support import corpus_of, job, network, predictions, reviews, scrambled

TEXT_MODELS = [name for name in MODELS if issubclass(model_class(name), TextModel)]


@pytest.fixture(autouse=True)
def _full_trust(monkeypatch):
    """On so few rows mpcar-plus would all but ignore its network, and so hide a leak in it."""
    monkeypatch.setattr(mpcar_plus, "HALF_TRUST_ROWS", 0)


def change_from_rewriting_test_rows(name):
    frame = reviews()
    rewritten, test = frame.copy(), frame.split == "test"
    rewritten.loc[test, "text"] = [f"new words {'again ' * (n % 9)}" for n in range(test.sum())]
    rewritten.loc[test, "rating"] = 11 - 2 * frame.rating[test]
    before, after = (
        predictions(network(name, corpus, epochs=2), corpus, frame)
        for corpus in map(corpus_of, (frame, rewritten))
    )
    return np.abs(before - after).max()


def with_frozen_constants(corpus, original):
    """The corpus, read with the original's vocabulary and fitted constants."""
    tokens, lengths = tokenise_with(
        original.words, corpus.wording.combine_chunks(), corpus.facts.settings.max_words
    )
    text = corpus.text._replace(tokens=tokens, token_offsets=build.offsets(lengths))
    return replace(corpus, facts=original.facts, words=original.words, text=text)


def change_from_rewriting_own_rows(name):
    frame = reviews()
    original, task = corpus_of(frame), job(name)
    weights = serialise(scrambled(task.build(original)).state_dict())
    latest = frame[frame.split == "train"].sort_values("time").index[::-1]

    def output(corpus, row, training):
        model = task.restore(corpus, weights).train(training)
        rows = corpus.rows_for(*(pc.cast([frame[role][row]], "string") for role in ("user", "item")))
        torch.manual_seed(0)
        return model(model.batch(rows)).item()

    changes = []
    # The latest rows, whose place in a full history goes to an older review, and some others.
    for row, text in zip(
        [*latest[:3], *latest[100:103]], ["superb", "awful junk " * 20, None] * 2, strict=True
    ):
        rewritten = frame.copy()
        rewritten.loc[row, ["text", "rating"]] = text, frame.rating[row] % 5 + 1
        corpus = with_frozen_constants(corpus_of(rewritten), original)
        changes += [output(corpus, row, mode) - output(original, row, mode) for mode in (True, False)]
    return np.abs(changes).max()


@pytest.mark.parametrize("name", MODELS)
def test_predictions_ignore_test_texts_and_ratings(name):
    assert change_from_rewriting_test_rows(name) == 0


@pytest.mark.parametrize("name", MODELS)
def test_a_training_row_never_sees_its_own_review_or_rating(name):
    assert change_from_rewriting_own_rows(name) < 1e-4


@pytest.mark.parametrize("name", MODELS)
def test_the_check_notices_constants_fitted_on_test_rows(name, monkeypatch):
    monkeypatch.setattr(build, "_usable", lambda split: np.ones(len(split), bool))
    assert change_from_rewriting_test_rows(name) > 1e-3


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_the_check_notices_test_text_in_histories(name, monkeypatch):
    numbered = build.number_reviews
    monkeypatch.setattr(
        build, "number_reviews", lambda table, readable: numbered(table, np.ones_like(readable))
    )
    assert change_from_rewriting_test_rows(name) > 1e-5


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_the_check_notices_a_row_that_reads_its_own_review(name, monkeypatch):
    guarded = HistoryReader.reviews
    monkeypatch.setattr(
        HistoryReader, "reviews", lambda self, b: guarded(self, b._replace(review_B=b.review_B * 0))
    )
    assert change_from_rewriting_own_rows(name) > 1e-3


@pytest.mark.usefixtures("statistics_of_own_rating")
def test_the_check_notices_statistics_that_hold_a_rows_own_rating():
    assert change_from_rewriting_own_rows("mpcar-plus") > 1e-3
