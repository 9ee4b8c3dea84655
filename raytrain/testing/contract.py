"""What the rest of raytrain relies on in a model of either task."""

import numpy as np
import pandas as pd
import torch
from numpy.testing import assert_allclose, assert_array_equal

from raytrain.api.load import load
from raytrain.api.train import train
from raytrain.settings import Range, TrainingSettings
from raytrain.storage import temporary_folder
from raytrain.tasks import RATING
from raytrain.tasks.ranking import TOP
from raytrain.testing.candidate import Candidate, corpus_of, outputs, reviews, scrambled
from raytrain.training.evaluation import TrainedModel
from raytrain.training.optimisers import optimisers


def it_learns_a_planted_signal(candidate: Candidate) -> None:
    corpus = corpus_of(reviews(4000), max_words=30)
    quick = {"learning_rate": 0.005, "dropout": 0.1, "epochs": 8, "max_reviews": 8, "document_words": 200}
    trained = candidate.train(corpus, **quick)
    if trained.spec.task is RATING:
        error_of_mean = np.square(corpus.test.rating - corpus.metadata.mean).mean()
        assert trained.scores["test_mse"] < 0.9 * error_of_mean, "It barely beats the training mean."
    else:
        assert trained.scores["test_recall"] > 2 * TOP / len(corpus.items), "It barely beats a random list."


def it_serves_unseen_users_and_items(candidate: Candidate) -> None:
    pairs = {"user": ["new", "new", "generated-user-1"], "item": ["new", "generated-item-1", "new"]}
    found = outputs(candidate.trained, pd.DataFrame(pairs))
    if candidate.spec().task is RATING:
        # Before clipping, which would hide any value.
        assert ((found > 0) & (found < 6)).all(), f"The ratings {found} are far off the scale of 1 to 5."
    else:
        assert all(len(set(items) - {0}) == len(items) for items in found), "A list is short, or repeats."


def it_trains_without_any_text(candidate: Candidate) -> None:
    corpus = corpus_of(reviews().drop(columns="text"))
    trained = candidate.train(corpus, epochs=2)
    worst = 2 * corpus.valid.rating.var() if trained.spec.task is RATING else 0
    assert trained.spec.task.cost(trained.scores[trained.spec.task.valid_key]) < worst


def it_trains_on_batches_of_one(candidate: Candidate) -> None:
    scores = candidate.train(corpus_of(reviews(60)), epochs=1, batch_size=1).scores
    assert np.isfinite(list(scores.values())).all()


def it_answers_the_same_in_any_batch(candidate: Candidate) -> None:
    pairs = reviews().query("split == 'test'")
    together = outputs(candidate.trained, pairs)
    alone = np.concatenate([outputs(candidate.trained, pairs[n : n + 1]) for n in range(len(pairs))])
    assert together.std(0).any(), "It gives every user the same answer."
    assert_array_equal(outputs(candidate.trained, pairs), together)
    assert_allclose(alone, together, atol=1e-5)


def the_rating_scale_makes_no_difference(candidate: Candidate) -> None:
    frame, task = reviews(), candidate.spec().task
    stars, percent = (
        candidate.train(corpus_of(frame.assign(rating=frame.rating * scale)), epochs=1).scores[task.valid_key]
        for scale in (1, 20)
    )
    assert_allclose(percent, stars * 20**2 if task is RATING else stars, rtol=0.01)


def every_searched_setting_makes_a_difference(candidate: Candidate) -> None:
    """Otherwise a sweep would spend its trials on it for nothing."""
    spec, corpus = candidate.spec(epochs=1), corpus_of(reviews())
    for key, dimension in spec.settings.search_space.items():
        low, *_, high = (dimension.low, dimension.high) if isinstance(dimension, Range) else dimension * 2
        weights = {TrainedModel.on_cpu(spec.changed(**{key: value}), corpus).weights for value in (low, high)}
        assert low == high or len(weights) == 2, f"{key}={low} and {key}={high} give the same weights."


def every_trained_parameter_gets_a_gradient(candidate: Candidate) -> None:
    """DDP needs them all in every step."""
    spec, corpus = candidate.spec(), corpus_of(reviews())
    if spec.solved or not isinstance(spec.settings, TrainingSettings):
        return
    corpus = spec.with_features(corpus)
    optimisers(model := scrambled(spec.build(corpus)), spec.settings)
    spec.task.objective(model, corpus, model.training_rows(corpus))(
        torch.arange(8)
    ).minimised_B.sum().backward()
    unused = [name for name, p in model.named_parameters() if p.requires_grad and p.grad is None]
    assert not unused, f"No gradient reaches {', '.join(unused)}."


def a_moved_folder_gives_what_was_reported(candidate: Candidate) -> None:
    frame, spec = reviews(), candidate.spec(epochs=2)
    with temporary_folder() as folder:
        frame.to_parquet(data := folder / "reviews.parquet")
        train(data, candidate.name, out=folder / "model", **spec.settings.model_dump())
        data.unlink()
        model = load((folder / "model").rename(folder / "moved"))
    if spec.task is not RATING:
        quality = model.ranking_quality(users=len(frame)).set_index("ranking")
        assert_allclose(quality["ndcg"]["model"], model.metrics["test_ndcg"], atol=1e-5)
        return
    errors = (model.predict(frame).prediction - frame.rating).pow(2).groupby(frame.split).mean()
    assert_allclose(
        errors[["valid", "test"]], [model.metrics["valid_mse"], model.metrics["test_mse"]], atol=1e-5
    )
