import numpy as np

from raytrain.models import bias
from tests.support import corpus_of, network, reviews, trained


def test_the_biases_are_the_ridge_solution(monkeypatch):
    monkeypatch.setattr(bias, "STRENGTHS", (3,) * 5)
    corpus = corpus_of(reviews())
    rows, metadata = corpus.train, corpus.metadata
    design = np.hstack(
        [np.eye(metadata.known_users)[rows.user - 1], np.eye(metadata.known_items)[rows.item - 1]]
    )
    expected = np.linalg.solve(
        design.T @ design + 3 * np.eye(design.shape[1]), design.T @ (rows.rating - metadata.mean)
    )
    actual = network("bias", corpus).ids.table.weight.detach()[1:, 0] * metadata.spread
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_strengths_are_chosen_on_validation(monkeypatch):
    corpus = corpus_of(reviews(2000))
    chosen = trained("bias", corpus).scores["valid_mse"]
    for strength in (1, 8, 1000):
        monkeypatch.setattr(bias, "STRENGTHS", (strength,) * 5)
        assert chosen <= trained("bias", corpus).scores["valid_mse"]
