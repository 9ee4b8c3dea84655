"""What every registered model promises."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import raytrain
from raytrain.models import MODELS
from raytrain.training.evaluation import predict
from tests.support import SMALL, corpus_of, network, predictions, reviews, trained

pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    corpus = corpus_of(reviews())
    return network(name, corpus, epochs=2), corpus


def test_it_learns_a_planted_signal(name):
    corpus = corpus_of(reviews(4000), max_words=30)
    done = trained(
        name, corpus, learning_rate=0.005, dropout=0.1, epochs=8, max_reviews=8, document_words=200
    )
    assert done.scores()["test_mse"] < 0.9 * np.square(corpus.test.rating - corpus.facts.mean).mean()


def test_unseen_users_and_items_get_a_rating_on_the_scale(name):
    pairs = pd.DataFrame(
        {"user": ["new", "new", "generated-user-1"], "item": ["new", "generated-item-1", "new"]}
    )
    ratings = predictions(*fitted(name), pairs)
    assert ((ratings >= 1) & (ratings <= 5)).all()


def test_it_trains_without_any_text(name):
    corpus = corpus_of(reviews().drop(columns="text"))
    assert trained(name, corpus, epochs=2).scores()["valid_mse"] < 2 * corpus.valid.rating.var()


def test_it_trains_on_batches_of_one(name):
    assert np.isfinite(trained(name, corpus_of(reviews(60)), epochs=1, batch_size=1).scores()["test_mse"])


def test_a_prediction_is_the_same_in_any_batch(name):
    model, corpus = fitted(name)
    together = predict(model, corpus.test)
    alone = [predict(model, corpus.test.take(slice(n, n + 1)))[0] for n in range(corpus.test.size)]
    assert together.std() > 0
    np.testing.assert_array_equal(predict(model, corpus.test), together)
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_the_rating_scale_makes_no_difference(name):
    frame = reviews()
    stars, percent = (
        trained(name, corpus_of(frame.assign(rating=frame.rating * scale)), epochs=1).scores()["valid_mse"]
        for scale in (1, 20)
    )
    assert percent == pytest.approx(stars * 20**2, rel=0.01)


def test_a_moved_model_predicts_what_was_reported(name, tmp_path):
    frame = reviews()
    frame.to_parquet(tmp_path / "reviews.parquet")
    raytrain.train(tmp_path / "reviews.parquet", name, out=tmp_path / "model", epochs=2, **SMALL)
    (tmp_path / "reviews.parquet").unlink()
    model = raytrain.load((tmp_path / "model").rename(tmp_path / "moved"))
    for split in ("valid", "test"):
        rows = frame[frame.split == split]
        errors = model.predict(rows).prediction - rows.rating
        assert errors.pow(2).mean() == pytest.approx(model.metrics[f"{split}_mse"], abs=1e-5)
    assert {path.suffix for path in model.folder.rglob("*.*")} == {".json", ".parquet", ".safetensors"}
