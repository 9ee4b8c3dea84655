import io

import numpy as np
import pandas as pd
import pytest

import raytrain
from raytrain.inference import recommendations
from tests.support import USER, predictions, reviews


@pytest.mark.parametrize("name", ["bias", "narre", "deepconn", "mpcar", "mpcar-plus"])
def test_recommendations_are_the_best_items_not_reviewed_in_any_split(name, trained):
    model, rows = trained(name), reviews(600)
    user = rows[rows.split == "test"].user.mode()[0]
    rest = pd.DataFrame(
        {"user": user, "item": sorted(set(rows["item"]) - set(rows["item"][rows.user == user]))}
    )
    best = np.sort(predictions(raytrain.load(model.folder).network, model.corpus, rest))[:-6:-1]
    found, everything = model.recommend([user, "new"], top=5), model.recommend(user, top=999)
    assert found.fallback.tolist() == [False] * 5 + [True] * 5
    assert sorted(everything["item"]) == rest["item"].tolist()
    np.testing.assert_allclose(found.prediction[:5], best, atol=1e-5)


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


def test_a_file_of_no_users_gives_only_the_header(trained, run, tmp_path):
    (tmp_path / "users.csv").write_text("user\n")
    code, out, _ = run("recommend", trained("bias").folder, "--users", tmp_path / "users.csv")
    assert (code, out) == (0, "user,item,prediction,rank,fallback\n")


def test_a_run_ranks_with_one_winner_and_rates_with_the_other(shop, output):
    found = output("recommend", shop.run, "--user", USER)
    assert ",".join(found) == "user,item,title,score,prediction,rank,because,because_titles,fallback"
    alone = output("recommend", shop.ranker, "--user", USER)
    pd.testing.assert_frame_equal(found.drop(columns="prediction"), alone)
    rated = raytrain.load(shop.run / "models/shop/bias").predict(found)
    np.testing.assert_allclose(found.prediction, rated.prediction)
    assert found.score.is_monotonic_decreasing
    assert (found.title == found["item"].str.replace("generated-item-", "Title ")).all()
    own = set(shop.rows["item"][shop.rows.user == USER])
    assert set(found.because[0].split("; ")) <= own
    assert own.isdisjoint(found["item"])


def test_all_users_get_the_lists_that_each_gets_alone(shop, output, monkeypatch):
    monkeypatch.setattr(recommendations, "BLOCK_ITEMS", 600)
    found = output("recommend", shop.ranker, "--all-users", "--top=3")
    assert found.user.value_counts().to_dict() == dict.fromkeys(shop.rows.user, 3)
    alone = output("recommend", shop.ranker, "--user", found.user.iloc[-1], "--top=3")
    pd.testing.assert_frame_equal(found[-3:].reset_index(drop=True), alone, atol=1e-4)


@pytest.mark.parametrize("name", ["ranker", "popularity", "bias"])
def test_a_list_is_full_under_any_among_and_exclude(name, shop):
    model, ids = raytrain.load(shop.run / "models/shop" / name), shop.rows["item"].value_counts().index
    own = set(shop.rows["item"][shop.rows.user == USER])
    for among, top in ((ids[-14:], 10), (ids[-5:], 10), (ids, 999)):
        found = model.recommend([USER, "new"], top, among=among, exclude=[ids[-1], "unknown"])
        for user, eligible in {USER: set(among) - own - {ids[-1]}, "new": set(among) - {ids[-1]}}.items():
            listed = found["item"][found.user == user]
            assert set(listed) <= eligible
            assert len(listed) == listed.nunique() == min(top, len(eligible))


def test_files_limit_the_lists_for_all_users_or_for_one(shop, output, run, tmp_path):
    users = ("--user", USER, "--user", "new")
    first = output("recommend", shop.ranker, *users, "--top=3")
    (among := tmp_path / "among.txt").write_text("\n".join([*first["item"], "discontinued"]))
    first[["user", "item"]].iloc[[0, 3]].to_csv(by_user := tmp_path / "pairs.csv", index=False)
    first[["item"]].iloc[[1]].to_csv(for_all := tmp_path / "items.csv", index=False)
    found = output(
        "recommend", shop.ranker, *users, "--among", among, "--exclude", by_user, "--exclude", for_all
    )
    allowed = set(first["item"]) - {first["item"][1]}
    assert set(found["item"][found.user == "new"]) == allowed - {first["item"][3]}
    assert found["item"][0] == first["item"][2]
    (asked := tmp_path / "asked.csv").write_text("customer\nother\n")
    found = output("recommend", shop.ranker, "--users", asked, "--column=user=customer", "--exclude", by_user)
    assert found["item"][0] == first["item"][3]
    among.write_text("item\nnothing\n")
    assert "none of the items of --among" in run("recommend", shop.ranker, *users, "--among", among)[2]


def test_an_unknown_user_gets_what_is_popular_lately(tmp_path):
    old = [(f"old {n}", "faded", 0) for n in range(60)] + [(f"new {n}", "rising", 1 + n) for n in range(30)]
    pd.DataFrame(old, columns=["user", "item", "time"]).assign(
        split=["train", "train", "train", "valid", "test"] * 18
    ).to_csv(tmp_path / "log.csv", index=False)
    found = raytrain.train(tmp_path / "log.csv", "ranker", epochs=1, out=tmp_path / "model").recommend(
        "stranger"
    )
    assert (found["item"].tolist(), found.fallback.all()) == (["rising", "faded"], True)


@pytest.mark.parametrize("columns", [["user", "item"], ["user", "item", "rating", "text", "time"]])
def test_a_newcomer_gets_the_genre_of_their_reviews_and_changes_no_other_list(columns, shop):
    def genres(items):
        return items.str.rpartition("-")[2].astype(int) * 12 // 375

    model, rows = raytrain.load(shop.run), shop.rows[genres(shop.rows["item"]) == 3].drop_duplicates("item")
    new = pd.concat([rows[:5], rows[:1].assign(item="a new item")]).assign(user="newcomer")
    extended = model.with_reviews(new[columns])
    found = extended.recommend("newcomer", 5)
    assert ((genres(found["item"]) == 3).sum() >= 4, found.fallback.any()) == (True, False)
    pd.testing.assert_frame_equal(extended.recommend(USER), model.recommend(USER))
    assert model.with_reviews(new[-1:][columns]).recommend("newcomer").fallback.all()
    assert "a new item" in set(extended.recommend(USER, 999)["item"])


def test_a_run_of_several_data_sets_needs_one_named(run, tmp_path):
    raytrain.sweep(["generated:100", "generated:200"], "popularity", out=tmp_path)
    assert "--dataset: generated-100-0, generated-200-0" in run("recommend", tmp_path, "--all-users")[2]
    assert (
        "Did you mean generated-200-0"
        in run("recommend", tmp_path, "--all-users", "--dataset=generated-200")[2]
    )
    assert raytrain.load(tmp_path, dataset="generated-200-0").corpus.counts()["reviews"] == 200
