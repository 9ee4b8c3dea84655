import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from raytrain.training.devices import best_device
from raytrain.training.distributed import Replica
from raytrain.training.evaluation import TrainedModel
from raytrain.training.loop import Checkpointing, DivergedError, fit
from tests.support import CPU, RATING_MODELS, corpus_of, reviews, spec_of, squared_errors, trained


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(reviews())


def test_training_stops_after_its_patience_and_keeps_the_best_epoch(corpus):
    done = trained("mf", corpus, learning_rate=0.05, weight_decay=0, patience=2, epochs=50)
    errors = [epoch.valid_mse for epoch in done.epochs]
    assert len(errors) == np.argmin(errors) + 1 + 2
    assert squared_errors(done.spec.restore(corpus, done.weights), corpus.valid).mean() == min(errors)


def test_the_seed_decides_the_weights(corpus):
    first, again, other = (trained("mpcar", corpus, epochs=1, seed=seed).weights for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("name", "optimiser"), [("mpcar", "adam"), ("d-att", "rmsprop"), ("mpcar-plus", "adam")]
)
def test_training_goes_on_from_a_checkpoint_as_if_never_interrupted(name, optimiser, corpus):
    spec, replica = (
        spec_of(name, epochs=4, patience=9, batch_size=32, optimiser=optimiser),
        Replica(best_device()),
    )
    whole = list(fit(spec, corpus, replica, checkpointing=Checkpointing(seconds=0)))
    resumed = TrainedModel.after(
        spec, corpus, fit(spec, corpus, replica, checkpointing=Checkpointing(whole[1].checkpoint))
    )
    assert resumed.epochs[:2] == whole[1].epochs
    assert [e.train_mse for e in resumed.epochs] == [e.train_mse for e in whole[-1].epochs]
    assert resumed.weights == TrainedModel.after(spec, corpus, whole).weights


def test_divergence_is_reported(corpus):
    with pytest.raises(DivergedError, match="epoch 1"):
        trained("mpcar", corpus, learning_rate=1e6)


def test_frozen_words_stay_as_they_are(corpus):
    start = spec_of("mpcar").build(corpus).words.weight
    for frozen in (True, False):
        weights = safetensors.torch.load(trained("mpcar", corpus, epochs=1, freeze_words=frozen).weights)
        assert torch.equal(weights["words.weight"], start) == frozen


@pytest.mark.parametrize("name", RATING_MODELS)
def test_every_device_trains_alike(name, corpus, monkeypatch):
    spec = spec_of(name, epochs=2, batch_size=32, dropout=0, pointer_noise=0)
    on_cpu = TrainedModel.on_cpu(spec, corpus)
    monkeypatch.setattr("raytrain.ops.padded", lambda tensor: True)  # as on a GPU, where there is none
    padded = TrainedModel.after(spec, corpus, fit(spec, corpus, Replica(best_device())))
    for ours, theirs in zip(padded.epochs, on_cpu.epochs, strict=True):
        assert (ours.train_mse, ours.valid_mse) == pytest.approx(
            (theirs.train_mse, theirs.valid_mse), rel=2e-3
        )


@given(st.integers(1, 60), st.integers(1, 70), st.integers(1, 5))
def test_the_replicas_use_each_row_once_in_batches_of_the_global_size(rows, batch_size, size):
    replicas = [Replica(CPU.device, rank, size) for rank in range(size)]
    schedules = [replica.schedule(rows, batch_size, np.random.default_rng(0)) for replica in replicas]
    for rank, schedule in enumerate(schedules):
        assert sorted(schedule[schedule >= 0]) == list(range(len(range(rank, rows, size))))
    sizes = sum((schedule >= 0).sum(1) for schedule in schedules)
    assert (sizes[:-1] == batch_size).all()
    assert sizes.sum() == rows
