"""One review under several variants of a product must not be trained on and scored."""

import numpy as np
import pandas as pd
import pytest

import raytrain
from tests.support import SMALL, corpus_of, table


def noise(rows=1500):
    """Uniform ratings, whose variance is 2."""
    rng = np.random.default_rng(0)
    pairs = {"user": rng.integers(150, size=rows), "item": rng.integers(100, size=rows)}
    frame = pd.DataFrame(pairs).astype(str).assign(rating=rng.integers(1, 6, rows).astype(float))
    frame = frame.assign(time=rng.integers(1000, size=rows) * 86_400.0)
    return frame.assign(text="review " + frame.index.astype(str)).drop_duplicates(["user", "item"])


def under_variants(frame, delay=0):
    copies = (frame.assign(item=frame["item"] + f"-{n}", time=frame.time + n * delay) for n in range(3))
    return pd.concat(copies, ignore_index=True)


COPIED = {
    "at other times": under_variants(noise(), delay=60),
    "in the summary": under_variants(noise(), delay=60).rename(columns={"text": "summary"}),
    "in other letter case": under_variants(noise()).assign(
        text=lambda rows: rows.text.where(rows["item"].str.endswith("0"), rows.text.str.upper() + " !")
    ),
    "with text under one": under_variants(noise()).assign(
        text=lambda rows: rows.text.where(rows["item"].str.endswith("1"))
    ),
    "without text": under_variants(noise()).drop(columns="text"),
    "without text or time": under_variants(noise()).drop(columns=["text", "time"]),
}


@pytest.mark.parametrize("name", COPIED)
def test_copies_do_not_let_a_model_predict_noise(name, tmp_path, capsys):
    COPIED[name].to_parquet(tmp_path / "r.parquet")
    model = raytrain.train(tmp_path / "r.parquet", "mpcar-plus", epochs=1, out=tmp_path / "model", **SMALL)
    assert model.metrics["test_mse"] > 1.6
    assert min(epoch["train_mse"] for epoch in model.metrics["epochs"]) > 1.6
    assert f"{len(COPIED[name]):,} rows share their review" in capsys.readouterr().err


def has_copies(frame):
    return any("share their review" in note for note in corpus_of(frame).metadata.notes)


def test_a_copy_without_words_does_not_cost_its_review_the_text():
    corpus = corpus_of(COPIED["with text under one"])
    assert has_copies(COPIED["with text under one"])
    assert all(text.startswith("review") for text in list(corpus.raw_text)[1:])


@pytest.mark.parametrize("text", ["-", "N/A"])
def test_a_stock_text_under_different_summaries_is_no_copy(text):
    assert not has_copies(noise().rename(columns={"text": "summary"}).assign(text=text))


def test_ordinary_purchases_on_one_day_are_not_copies():
    frame = noise().drop(columns="text").assign(rating=5.0)
    assert not has_copies(frame.assign(time=frame.groupby("user").time.transform("first")))


def test_copies_that_the_users_split_parts_are_left_out_counted_and_scored_beside(tmp_path, run):
    rows = [("ann", "red", 5, "fine", 1, "train"), ("bob", "red", 1, "poor", 1, "train")]
    rows += [("ann", "blue", 5, "fine", 2, "test"), ("bob", "blue", 1, "poor", 2, "valid")]
    assert corpus_of(table(*rows)).counts().items() >= {"reviews": 6, "valid": 1, "test": 1}.items()
    table(*rows).to_csv(tmp_path / "r.csv", index=False)
    _, out, err = run("train", "--data", tmp_path / "r.csv", "--model=bias", "--out", tmp_path / "model")
    metrics = raytrain.load(tmp_path / "model").metrics
    assert "1 valid and 1 test rows are copies" in err
    assert metrics["test_mse"] == pytest.approx(0)
    assert metrics["test_mse_as_given"] == pytest.approx(0.5)
    assert f"{metrics['test_mse_as_given']:.4f}" in out
