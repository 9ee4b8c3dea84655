from contextlib import closing

import numpy as np
import pytest
import safetensors.torch
import torch

from raytrain.cluster.capacity import capacity
from raytrain.cluster.ddp import WorkerGroup
from raytrain.cluster.sharding import Shared
from raytrain.models import MODELS, model_class
from raytrain.models.base import SolvedModel
from raytrain.training.job import Job
from raytrain.training.loop import DivergedError
from raytrain.training.metrics import squared_errors
from raytrain.training.step import Step
from tests.support import CPU, corpus_of, job, reviews

TRAINED = [name for name in MODELS if not issubclass(model_class(name), SolvedModel)]


@pytest.fixture(scope="module")
def corpus():
    frame = reviews(160).assign(split=["train"] * 131 + ["valid"] * 19 + ["test"] * 10)
    return corpus_of(frame)


@pytest.fixture(scope="module", params=[2, 3], ids="{} workers".format)
def group(request, cluster, corpus):
    with closing(WorkerGroup(Shared.of([corpus], request.param), capacity(request.param))) as workers:
        yield workers


def recording(task, folder):
    """The job, with each rank writing down the pairs of every training batch."""

    class Recording(Job):
        def build(self, corpus):
            def record(model, inputs):
                if model.training:
                    with (folder / f"{torch.distributed.get_rank()}.txt").open("a") as file:
                        print(*torch.stack(inputs[0][:2], 1).flatten().tolist(), file=file)

            model = super().build(corpus)
            model.register_forward_pre_hook(record)
            return model

    return Recording(task.model, task.settings)


def global_batches(folder, corpus):
    """Each step's training rows over all ranks, without the blank rows that fill a batch."""
    position = {pair: n for n, pair in enumerate(zip(corpus.train.user, corpus.train.item, strict=True))}
    steps = np.hstack([np.loadtxt(path, dtype=int) for path in sorted(folder.glob("*.txt"))])
    return [[position[user, item] for user, item in step.reshape(-1, 2) if user] for step in steps]


@pytest.mark.parametrize("name", TRAINED)
def test_ddp_equals_one_process_on_the_union_of_the_ranks_rows(name, group, corpus, tmp_path):
    task = job(name, epochs=1, batch_size=32, dropout=0, pointer_noise=0)
    [([epoch], weights, *_)] = group.fit(recording(task, tmp_path), corpus.facts.fingerprint)

    batches = global_batches(tmp_path, corpus)
    assert [len(batch) for batch in batches] == [32, 32, 32, 32, 3]
    assert sorted(row for batch in batches for row in batch) == list(range(131))

    model = task.build(corpus)
    step = Step(model, corpus.train, task.settings, CPU)
    for batch in batches:
        step(torch.tensor(batch))
    with step.average.applied():
        torch.testing.assert_close(safetensors.torch.load(weights), model.state_dict(), atol=1e-4, rtol=0)
    assert epoch.train_mse == pytest.approx(step.squared_error.item() / 131, rel=1e-4)
    # 19 rows divide among neither two nor three ranks, and each must count once.
    assert epoch.valid_mse == pytest.approx(
        squared_errors(task.restore(corpus, weights), corpus.valid).mean()
    )


def test_the_workers_outlive_a_stopped_and_a_diverged_trial_and_repeat_themselves(group, corpus):
    fingerprint, task = corpus.facts.fingerprint, job("mpcar", epochs=3)
    stopped = next(group.fit(task, fingerprint))
    with pytest.raises(DivergedError):
        list(group.fit(job("mpcar", learning_rate=1e6), fingerprint))
    whole = list(group.fit(task, fingerprint))
    assert len(whole) == 3
    assert whole[0].weights == stopped.weights
