import io

import numpy as np
import pandas as pd
import pytest

import raytrain
from tests.support import predictions, reviews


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
