"""Time and memory on large corpora."""

import shutil
from pathlib import Path

from tests.benchmarks.commands import write_pairs
from tests.benchmarks.measure import RAYTRAIN, apart, real_or, timed

LARGEST = (3_000_000, 30_000_000)
STEPS = """
import sys
from raytrain.training.batches import grown
from tests.benchmarks.training import corpus_of, steps_of
from tests.support import ModelSpec

corpus, spec = corpus_of(sys.argv[1]), ModelSpec.of("mpcar", {})
settings, _ = grown(spec.model_class, spec.settings.model_dump(), corpus.counts())
step, schedule = steps_of(corpus, "mpcar", **settings)
step.run(schedule.take(range(1000), axis=0, mode="wrap"))
"""


def prepare(bench):
    ways = {
        "two cores": ([], {"cores": 2}),
        "one core": ([], {"cores": 1}),
        "two Ray Data workers": (["--workers=2"], {}),
    }
    ways |= {"earlier, two cores": ([], {"cores": 2, "release": bench.earlier})} if bench.earlier else {}
    empty = {"RAYTRAIN_CACHE": str(bench.folder / "empty")}
    for rows in bench.rows:
        for way, (options, how) in ways.items():
            command = (*RAYTRAIN, "prepare", "--data", bench.generated(rows))
            cold, cached = timed(*command, *options, **how, **empty), timed(*command, **how, **empty)
            shutil.rmtree(empty["RAYTRAIN_CACHE"])
            yield {
                "reviews": rows,
                "how": way,
                "seconds": cold.seconds,
                "MB": cold.megabytes,
                "cached": cached.seconds,
            }


def largest_corpus(bench):
    """It runs only when it is named, since it takes 40 minutes and 45 GB of disk."""
    for rows in LARGEST:
        data, model, pairs = (
            f"generated:{rows}",
            bench.folder / f"mf-{rows}",
            bench.folder / f"pairs-{rows}.csv",
        )
        commands = {
            "prepare": (*RAYTRAIN, "prepare", "--data", data),
            "an epoch of mf": (
                *RAYTRAIN,
                "train",
                "--data",
                data,
                "--model=mf",
                "--epochs=1",
                "--out",
                model,
            ),
            "1,000 steps of mpcar": ("-c", STEPS, data),
            "predict a tenth as many pairs": (
                *RAYTRAIN,
                "predict",
                model,
                pairs,
                "--out",
                pairs.with_suffix(".parquet"),
            ),
        }
        for what, command in commands.items():
            if what.startswith("predict"):
                apart(write_pairs, data, pairs, rows // 10)
            run = timed(*command)
            yield {
                "reviews": rows,
                "what": what,
                "seconds": run.seconds,
                "MB, all processes": run.all_megabytes,
            }


def ranker(bench):
    """On one core. The first corpus is Beauty, if it is there."""
    for data in (
        real_or("topn/Beauty.parquet", "generated:200000:0:tastes"),
        *(f"generated:{n}:0:tastes" for n in bench.rows),
    ):
        model, empty = bench.folder / "ranker", {"RAYTRAIN_CACHE": str(bench.folder / "empty")}
        training = timed(
            *RAYTRAIN, "train", "--data", data, "--model=ranker", "--out", model, cores=1, **empty
        )
        lists = timed(*RAYTRAIN, "recommend", model, "--all-users", "--out", model / "lists.csv", cores=1)
        for folder in (model, empty["RAYTRAIN_CACHE"]):
            shutil.rmtree(folder)
        yield {
            "data": Path(data).name,
            "train, seconds": training.seconds,
            "MB": training.megabytes,
            "all users' lists, seconds": lists.seconds,
            "MB for those": lists.megabytes,
        }
