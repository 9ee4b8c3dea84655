"""Lopsided data costs no more than the job needs."""

import os
import sys

import pandas as pd
import pytest

from tests.support import RATING_MODELS, ROOT, python, reviews

CAPPED = """
import resource, sys, raytrain
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (200,) * 2)
for name in sys.argv[2:]:
    small = {"batch_size": 4096, "max_reviews": 2, "max_words": 4, "pointers": 1, "word_dim": 4, "filters": 4}
    print(raytrain.train(sys.argv[1], name, epochs=1, **small).metrics["test_mse"])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_a_user_with_100_000_reviews_and_a_review_of_a_megabyte_fit_under_a_cap(tmp_path):
    rows = reviews(2000).drop(columns="split")
    rows.loc[0, "text"] = "long " * 200_000
    rows.loc[1, "text"] = "x" * 2**20
    many = pd.RangeIndex(100_000)
    heavy = pd.DataFrame({"user": "heavy", "item": many.astype(str), "rating": many % 5 + 1, "time": many})
    heavy["text"] = "fine " + heavy["item"]  # the same wording would be one review
    pd.concat([rows, heavy]).to_csv(tmp_path / "r.csv", index=False)
    done = python(
        "-c",
        CAPPED,
        tmp_path / "r.csv",
        *RATING_MODELS,
        cwd=ROOT,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    assert [float(error) < 4 for error in done.stdout.split()] == [True] * len(RATING_MODELS)
