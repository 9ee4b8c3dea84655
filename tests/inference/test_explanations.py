import pytest

import raytrain
from tests.support import ITEM, USER, reviews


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
