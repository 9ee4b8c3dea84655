"""Files that say only what each user chose."""

import pandas as pd
import pytest

import raytrain
from tests.support import prepared, reviews


@pytest.fixture
def log(tmp_path):
    reviews()[["user", "item", "time"]].to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def test_a_log_gives_the_rows_of_the_same_file_with_ratings(log, tmp_path):
    pd.read_csv(log).assign(rating=4).to_json(rated := tmp_path / "rated.json", orient="records", lines=True)
    (tmp_path / "folder").mkdir()
    pd.read_json(rated, lines=True).drop(columns="rating").to_parquet(tmp_path / "folder/log.parquet")
    (tmp_path / "folder/items.csv").write_text("item,title\na,b\n")
    for unrated in (prepared(log), prepared(tmp_path / "folder")):
        assert not unrated.metadata.has_ratings
        assert unrated.test.item.tolist() == prepared(rated).test.item.tolist()


def test_a_sweep_of_a_log_ranks_only_and_resumes(log, run, tmp_path):
    sweep = ("sweep", "--data", log, "--model=mf", "--model=popularity", "--out", tmp_path / "run")
    for code, out, err in (run(*sweep), run(*sweep)):
        assert (code, "NDCG" in out, "MSE" in out, "only ranking models" in err) == (0, True, False, True)
    assert "Reviews" in run("report", tmp_path / "run", "--format=markdown")[1]
    assert len(raytrain.load(tmp_path / "run").recommend("anyone")) == 10


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_a_rating_model_refuses_a_log(command, log, run):
    assert "no rating column, which" in run(command, "--data", log, "--model=mf")[2]


def test_a_column_that_may_be_the_rating_stops_only_rating_models(log, run, tmp_path):
    pd.read_csv(log).assign(stars_given=4).to_csv(log, index=False)
    sweep = ("sweep", "--data", log, "--model=popularity", "--out", tmp_path / "run", "--overwrite")
    code, _, err = run(*sweep, "--model=mf")
    assert (code, "stars_given. Name it with --column rating=NAME" in err) == (2, True)
    assert run(*sweep)[0] == run(*sweep, "--model=mf", "--column=rating=")[0] == 0
