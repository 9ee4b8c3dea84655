"""`raytrain evaluate`."""

import numpy as np
import pandas as pd
import pytest

import raytrain
from raytrain.data.sources.generate import generate


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The earlier reviews' file, and the later reviews."""
    rows = generate(2000, tastes=True).sort_values("time")
    rows[:1800].to_parquet(file := tmp_path_factory.mktemp("nights") / "earlier.parquet")
    strangers = rows[-2:].assign(user=["a new user", "another"], item=["a new item", rows["item"].mode()[0]])
    return file, pd.concat([rows[1800:], strangers], ignore_index=True)


@pytest.mark.parametrize("refit", [False, True])
def test_the_errors_are_those_of_predict_beside_the_baselines(refit, nights, tmp_path):
    earlier, later = nights
    model, bias = (
        raytrain.train(earlier, name, refit=refit, epochs=2, out=tmp_path / name) for name in ("mf", "bias")
    )
    found = model.evaluate(later).set_index("model")
    errors = [(own.predict(later).prediction - later.rating).pow(2).mean() for own in (model, bias)]
    assert found.mse["mf"] == pytest.approx(errors[0])
    assert found.mse["bias"] == pytest.approx(errors[1], rel=0.05 if refit else 1e-6)
    assert found.low["mf"] < found.difference["mf"] == pytest.approx(-np.diff(found.mse)[0])


@pytest.mark.parametrize("refit", [False, True])
def test_the_ranking_is_that_of_recommend_and_an_unknown_item_is_a_miss(refit, nights, tmp_path):
    earlier, later = nights
    model = raytrain.train(earlier, "ranker", refit=refit, epochs=2, split="time", out=tmp_path / "model")
    found = model.evaluate(later[["user", "item"]]).set_index("model")
    hits = later.merge(model.recommend(later), "left", ["user", "item"])["rank"].notna().groupby(later.user)
    assert found.loc["ranker", ["hit_rate", "recall"]].tolist() == pytest.approx(
        [hits.any().mean(), hits.mean().mean()]
    )
    assert (found.users["ranker"], found.difference["ranker"]) == (
        len(hits),
        pytest.approx(-np.diff(found.ndcg)[0]),
    )


def test_a_run_is_scored_on_both_tasks_and_never_on_pairs_that_it_has(shop, run, output, tmp_path):
    shop.rows[:50].to_csv(known := tmp_path / "known.csv", index=False)
    shop.rows[:20].assign(user="new").drop_duplicates("item")[:9].to_csv(
        new := tmp_path / "new.csv", index=False
    )
    found = output("evaluate", shop.run, known, new)
    assert found[["task", "model", "rows"]].to_numpy().tolist() == [
        ["rating", "bias", 9],
        ["ranking", "ranker", 9],
        ["ranking", "popularity", 9],
    ]
    assert "already has all of these reviews" in run("evaluate", shop.run, known)[2]
