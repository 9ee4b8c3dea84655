import io
from functools import cache
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

import raytrain
from raytrain.data import readers
from raytrain.models import MODELS
from tests.support import SMALL, reviews

USER, ITEM = "generated-user-1", "generated-item-1"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    @cache
    def train(name, rows=600, **options):
        reviews(rows).to_parquet(data := folder / f"{rows}.parquet")
        return raytrain.train(data, name, out=mkdtemp(dir=folder), **SMALL | {"epochs": 2} | options)

    return train


def test_predictions_have_star_probabilities_and_flag_strangers(trained):
    pairs = pd.DataFrame({"user": [USER, "new", USER], "item": [ITEM, ITEM, "new"]})
    found = trained("mpcar-plus").predict(pairs)
    shares = found[[f"p_{stars}" for stars in range(1, 6)]].to_numpy()
    assert (found.unseen_user.tolist(), found.unseen_item.tolist()) == (
        [False, True, False],
        [False, False, True],
    )
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-6)
    np.testing.assert_allclose(shares @ np.arange(1, 6), found.prediction)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_is_predicted_in_parts_and_its_ids_come_back_as_written(
    suffix, trained, run, tmp_path, monkeypatch
):
    monkeypatch.setattr(readers, "CHUNK_ROWS", 2)
    pairs = pd.DataFrame(
        {"user": [f" {USER} ", "007", "NA", "=1+1", USER], "item": [ITEM, "1e3", 'a,"b"', "é", ITEM]}
    )
    getattr(pairs, f"to_{suffix}")(source := tmp_path / f"pairs.{suffix}", index=False)
    out = tmp_path / f"out.{suffix}"
    assert run("predict", trained("mpcn").folder, source, "--out", out)[0] == 0
    found = (
        pd.read_parquet(out)
        if suffix == "parquet"
        else pd.read_csv(out, dtype={"user": str, "item": str}, keep_default_na=False)
    )
    assert found[["user", "item"]].equals(pairs)
    assert found.prediction[0] == pytest.approx(found.prediction[4], abs=1e-6)


@pytest.mark.parametrize("name", ["bias", "narre", "mpcar-plus"])
def test_recommendations_are_the_best_items_not_reviewed_in_any_split(name, trained):
    model, rows = trained(name), reviews(600)
    user = rows[rows.split == "test"].user.mode()[0]
    rest = pd.DataFrame(
        {"user": user, "item": sorted(set(rows["item"]) - set(rows["item"][rows.user == user]))}
    )
    found, everything = model.recommend([user, "new"], top=5), model.recommend(user, top=999)
    assert found.fallback.tolist() == [False] * 5 + [True] * 5
    assert sorted(everything["item"]) == rest["item"].tolist()
    np.testing.assert_allclose(found.prediction[:5], model.predict(rest).prediction.nlargest(5), atol=1e-5)


def test_ranking_quality_counts_test_items_among_the_top(trained, run):
    model, rows = trained("bias"), reviews(600)
    popular, hits = rows[rows.split == "train"]["item"].value_counts().sort_index(), []
    for _, own in rows[rows.user.isin(rows.user[rows.split == "test"])].groupby("user"):
        top = popular.drop(own["item"][own.split != "test"], errors="ignore").nlargest(3).index
        hits.append(top.isin(own["item"][own.split == "test"]).any())
    quality = pd.read_csv(
        io.StringIO(run("recommend", model.folder, "--evaluate", 999, "--top", 3)[1]), index_col=0
    )
    assert quality.hit_rate["popularity"] == pytest.approx(np.mean(hits))
    assert 0 < quality.ndcg["popularity"] < quality.hit_rate["popularity"]
    assert model.ranking_quality(top=999).hit_rate.tolist() == [1, 1]


@pytest.mark.parametrize("name", ["mpcar", "mpcar-plus", "narre"])
def test_an_explanation_quotes_other_training_reviews_of_the_pair(name, trained):
    rows = reviews(600).query("split == 'train'")
    pair = rows[rows.user == rows.user.mode()[0]].iloc[0]
    passages = trained(name).explain(pair.user, pair["item"]).table()
    assert set(passages.side) == {"user", "item"}
    for passage in passages.itertuples():
        [source] = rows[(rows.user == passage.user) & (rows["item"] == passage.item)].itertuples()
        assert (passage.user == pair.user, passage.item == pair["item"]) == (
            passage.side == "user",
            passage.side == "item",
        )
        assert source.text.startswith(passage.text.removesuffix("…"))
        assert 0 < len(passage.attended) <= 9


def test_review_text_stays_text_in_an_explanation(run, tmp_path):
    reviews().assign(text=lambda rows: "<script>[red]\x1b[2J " + rows.text).to_parquet(tmp_path / "r.parquet")
    model = raytrain.train(tmp_path / "r.parquet", "mpcn", out=tmp_path / "model", epochs=1)
    explain = ("explain", model.folder, "--user", USER, "--item", ITEM)
    shown = run(*explain)[1]
    assert "<script>[red]" in shown
    assert "\x1b" not in shown
    run(*explain, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ("<mark>" in page, "&lt;script&gt;" in page, "<script>" in page) == (True, True, False)


def test_other_models_have_nothing_to_show(trained, run):
    code, _, err = run("explain", trained("mf").folder, "--user", USER, "--item", ITEM)
    assert code == 2
    assert "nothing to show" in err


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("bias", "mf")])
def test_new_reviews_reach_a_stranger_and_leave_others_alone(name, trained):
    model = trained(name)
    new = reviews(600).drop_duplicates("item")[:5].assign(user="new", rating=1)
    other = reviews(600)[lambda rows: ~rows["item"].isin(new["item"])][:20]
    pairs = pd.concat([other.assign(user="new"), other])
    before, after = (
        model.predict(pairs),
        model.with_reviews(pd.concat([new, new[:1].assign(item="novel")])).predict(pairs),
    )
    assert (before.unseen_user[:20].all(), after.unseen_user[:20].any()) == (True, False)
    assert (after.prediction - before.prediction)[:20].abs().max() > 1e-6
    if name not in ("item-knn", "mpcar-plus"):  # there, every rating bears a little on every other
        np.testing.assert_allclose(after.prediction[20:], before.prediction[20:], atol=1e-5)


def test_a_new_review_replaces_the_pairs_earlier_one(trained):
    model, old = trained("narre"), reviews(600).query("split == 'train'").iloc[0]
    grown = model.with_reviews(
        pd.DataFrame([{"user": old.user, "item": old["item"], "rating": 1, "text": "awful junk"}])
    )
    assert grown.corpus.train.size == model.corpus.train.size
    assert len(grown.corpus.text.history) == len(model.corpus.text.history)
    user = grown.corpus.users.index(old.user).as_py()
    latest = grown.corpus.text.history[grown.corpus.text.history_offsets[user]]
    assert grown.corpus.wording[latest].as_py() == "awful junk"


def test_new_ratings_on_another_scale_are_refused(trained):
    with pytest.raises(raytrain.InputError, match="80, is off the model's scale of 1 to 5"):
        trained("item-knn").with_reviews(pd.DataFrame({"user": [7], "item": [ITEM], "rating": [80]}))


def test_five_reviews_make_mpcar_plus_better_for_a_stranger_than_the_fallback(tmp_path):
    rows = reviews(6000)
    active = rows.user.value_counts()[lambda counts: counts >= 10].index[::2]
    theirs = rows[rows.user.isin(active)]
    given, asked = theirs.groupby("user").head(5), theirs.groupby("user").tail(-5)
    rows.drop(theirs.index).drop(columns="text").to_parquet(tmp_path / "r.parquet")
    model = raytrain.train(tmp_path / "r.parquet", "mpcar-plus", out=tmp_path / "model", epochs=3)
    fallback, informed = (
        (m.predict(asked).prediction - asked.rating).pow(2).mean() for m in (model, model.with_reviews(given))
    )
    assert informed < 0.95 * fallback


@pytest.mark.parametrize("name", ["bias", "item-knn", "mf"])
def test_a_refit_learns_from_all_rows_and_keeps_the_earlier_metrics(name, trained):
    plain, refitted = trained(name, learning_rate=0.01), trained(name, learning_rate=0.01, refit=True)
    assert "retrained on all rows" in refitted.metrics["refit"]
    assert (refitted.metrics["test_mse"], refitted.corpus.train.size) == (plain.metrics["test_mse"], 600)
    if name == "mf":
        assert refitted.settings.epochs == plain.metrics["best_epoch"]
    else:
        assert refitted.network.choice.tolist() == plain.network.choice.tolist()
    if name != "item-knn":  # which never reads a pair's own rating
        test = reviews(600).query("split == 'test'")
        assert (refitted.predict(test).prediction - test.rating).pow(2).mean() < plain.metrics["test_mse"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("weights.safetensors", "cut", "is damaged"),
        ("corpus/users.parquet", "", "is damaged"),
        ("model.json", '{"format": 1, "model": "bias", "settings": null}', "is damaged"),
        ("model.json", "{", "is damaged"),
        ("model.json", '{"format": 3}', "has format 3, and this raytrain reads 1 to 2. Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(file, content, message, tmp_path):
    model = raytrain.train("generated:100", "bias", out=tmp_path / "model")
    (model.folder / file).write_text(content)
    with pytest.raises(raytrain.InputError, match=message):
        raytrain.load(model.folder)
