"""What a second worker gains, and what it costs the network."""

import json
import statistics
from pathlib import Path

from tests.benchmarks.measure import ONE_THREAD, RAYTRAIN, psutil, timed

MODELS = ("mpcar", "narre", "mpcar-plus")


def two_workers(bench):
    """At the defaults, to the end of training. An earlier release only times one epoch of the first model."""
    for model in MODELS:
        for name, release in list(bench.releases.items())[: None if model == MODELS[0] else 1]:
            row = {"model": model, "release": name}
            for workers in (1, 2):
                out = bench.folder / f"{model}-{name}-{workers}"
                options = [
                    "--model",
                    model,
                    "--workers",
                    workers,
                    "--out",
                    out,
                    *["--epochs=1"] * bool(release),
                ]
                timed(*RAYTRAIN, "train", "--data", bench.medium, *options, **release | ONE_THREAD)
                epochs = json.loads((out / "metrics.json").read_text())["epochs"]
                seconds = statistics.median(e["train_seconds"] + e["valid_seconds"] for e in epochs)
                row[f"epoch, {workers}"] = seconds
                row[f"best valid MSE, {workers}"] = (
                    None if release else f"{min(e['valid_mse'] for e in epochs):.4f}"
                )
            yield row | {"two x one": row["epoch, 1"] / row["epoch, 2"]}


def _count_bytes(rank, data, folder):
    """An epoch on the GPU's code path, with the bytes that the system sees this process write."""
    import numpy as np
    import torch

    from raytrain import ops
    from raytrain.training.batches import grown
    from raytrain.training.distributed import Replica, shards_of
    from raytrain.training.step import Step
    from tests.support import ModelSpec, prepared

    ops.padded = lambda _: True
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    corpus, spec, replica = prepared(data), ModelSpec.of("mpcar", {}), Replica(torch.device("cpu"), rank, 2)
    usual_batch = spec.settings.batch_size
    spec = spec.changed(**grown(spec.model_class, spec.settings.model_dump(), corpus.counts())[0])
    step = Step(spec.build(corpus), corpus, shards_of(corpus.train, 2)[rank], spec.settings, replica)
    before = psutil.Process().io_counters().write_chars
    step.run(replica.schedule(corpus.train.size, spec.settings.batch_size, np.random.default_rng(rank)), True)
    sent = psutil.Process().io_counters().write_chars - before
    whole = sum(parameter.nbytes for parameter in step.parameters) / (usual_batch / 2)
    Path(folder, f"{rank}.json").write_text(json.dumps([sent / (corpus.train.size / 2), whole]))


def traffic(bench):
    import torch.multiprocessing

    torch.multiprocessing.spawn(_count_bytes, (bench.medium, bench.folder), nprocs=2)
    for rank in range(2):
        sent, whole = json.loads((bench.folder / f"{rank}.json").read_text())
        yield {
            "rank": rank,
            "bytes sent for each of its rows": sent,
            "all weights at each step of 128 would be": whole,
        }
