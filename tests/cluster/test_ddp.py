from contextlib import closing

import numpy as np
import pytest
import safetensors.torch
import torch

from raytrain.cluster.capacity import capacity
from raytrain.cluster.orders import DdpTrainer
from raytrain.models.base import SolvedModel
from raytrain.models.registry import BUILT_IN, model_class
from raytrain.training.loop import DivergedError
from raytrain.training.spec import ModelSpec
from raytrain.training.step import Step
from tests.support import CPU, corpus_of, reviews, spec_of, squared_errors

TRAINED = [name for name in BUILT_IN if not issubclass(model_class(name), SolvedModel)]


@pytest.fixture(scope="module")
def corpus():
    frame = reviews(160).assign(split=["train"] * 131 + ["valid"] * 19 + ["test"] * 10)
    return corpus_of(frame)


@pytest.fixture(scope="module", params=[2, 3], ids="{} workers".format)
def group(request, cluster):
    with closing(DdpTrainer(capacity(request.param))) as workers:
        yield workers


def recording(spec, folder):
    """The model, with each rank writing down the pairs of every training batch."""

    class Recording(spec.model_class):
        def losses(self, batch, ratings_B):
            with (folder / f"{torch.distributed.get_rank()}.txt").open("a") as file:
                print(*torch.stack(batch[:2], 1).flatten().tolist(), file=file)
            return super().losses(batch, ratings_B)

    return ModelSpec(spec.name, Recording, spec.settings)


def global_batches(folder, corpus):
    """Each step's training rows over all ranks, without the blank rows that fill a batch."""
    position = {pair: n for n, pair in enumerate(zip(corpus.train.user, corpus.train.item, strict=True))}
    steps = np.hstack([np.loadtxt(path, dtype=int) for path in sorted(folder.glob("*.txt"))])
    return [[position[user, item] for user, item in step.reshape(-1, 2) if user] for step in steps]


@pytest.mark.parametrize("name", TRAINED)
def test_ddp_equals_one_process_on_the_union_of_the_ranks_rows(name, group, corpus, tmp_path):
    spec = spec_of(name, epochs=1, batch_size=32, dropout=0, pointer_noise=0, local_steps=1)
    [([epoch], weights, *_)] = group.fit(recording(spec, tmp_path), corpus)

    batches = global_batches(tmp_path, corpus)
    assert [len(batch) for batch in batches] == [32, 32, 32, 32, 3]
    assert sorted(row for batch in batches for row in batch) == list(range(131))

    model = spec.build(corpus)
    step = Step(model, corpus, corpus.train, spec.settings, CPU)
    for batch in batches:
        step(torch.tensor(batch))
    with step.average.applied():
        torch.testing.assert_close(safetensors.torch.load(weights), model.state_dict(), atol=1e-4, rtol=0)
    assert epoch.train_mse == pytest.approx(step.total_error.item() / 131, rel=1e-4)
    # 19 rows divide among neither two nor three ranks, and each must count once.
    assert epoch.valid_mse == pytest.approx(
        squared_errors(spec.restore(corpus, weights), corpus.valid).mean()
    )


def test_the_workers_outlive_a_stopped_and_a_diverged_trial_and_repeat_themselves(group, corpus):
    spec = spec_of("mpcar", epochs=3)
    stopped = next(group.fit(spec, corpus))
    with pytest.raises(DivergedError):
        list(group.fit(spec_of("mpcar", learning_rate=1e6), corpus))
    whole = list(group.fit(spec, corpus))
    assert len(whole) == 3
    assert whole[0].weights == stopped.weights
