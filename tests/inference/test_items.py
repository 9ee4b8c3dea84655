"""Titles, and similar items."""

import openpyxl
import pandas as pd
import pytest

import raytrain
from tests.support import ITEM, USER, reviews

HOSTILE = '=HYPERLINK("x")<script>\x1b[2J'


def genre(items):
    return items.str.rpartition("-")[2].astype(int) * 12 // 375


@pytest.mark.parametrize("name", ["ranker", "bias"])
def test_similar_items_are_of_the_same_genre(name, shop, output):
    item = shop.rows["item"].mode()
    found = output("similar", shop.run / "models/shop" / name, "--item", item[0], "--top=5")
    assert list(found) == ["item", "title", "score", "rank", "because"]
    assert (genre(found["item"]) == genre(item)[0]).all()
    assert (item[0] in set(found["item"]), found.score.is_monotonic_decreasing) == (False, True)


def test_an_item_without_reviews_has_neighbours_and_is_one(shop, tmp_path):
    old = shop.rows["item"].mode()[0]
    texts = {old: "copper kettle", "new": "copper kettle", "also new": "copper pan", ITEM: "wool socks"}
    pd.DataFrame({"sku": list(texts), "description": list(texts.values())}).to_json(
        tmp_path / "items.json", orient="records", lines=True
    )
    model = raytrain.load(shop.run).with_items(tmp_path / "items.json")
    assert model.similar("new", 2)["item"].tolist() == [old, "also new"]
    assert "new" in set(model.similar(old, 3)["item"])
    assert model.similar("new", among=[ITEM, "also new"])["item"].tolist() == ["also new", ITEM]
    with pytest.raises(raytrain.InputError, match="'other' has no reviews, and is not in --items"):
        model.similar("other")


def test_a_description_is_set_against_reviews_where_the_other_item_has_none(shop, tmp_path):
    old = shop.rows["item"].mode()[0]
    text = " ".join(shop.rows.text[shop.rows["item"] == old].str[:60])
    pd.DataFrame({"item": ["new"], "about": [text]}).to_csv(tmp_path / "items.csv", index=False)
    model = raytrain.load(shop.ranker).with_items(tmp_path / "items.csv")
    assert model.similar("new", 1)[["item", "because"]].to_numpy().tolist() == [[old, "reviews"]]
    assert "new" in set(model.similar(old)["item"])


def test_titles_stay_text_everywhere_and_ids_too_in_a_workbook(run, output, tmp_path):
    rows = reviews().assign(
        item=lambda rows: rows["item"].str.replace("generated-item-", "00"), user=lambda rows: "=" + rows.user
    )
    rows.to_parquet(data := tmp_path / "shop.parquet")
    pd.DataFrame({"item": rows["item"].unique(), "name": HOSTILE}).to_csv(
        items := tmp_path / "items.csv", index=False
    )
    raytrain.sweep(data, ["ease", "mpcn"], trials=1, epochs=1, items=items, out=(folder := tmp_path / "run"))
    user, clean = ("--user", f"={USER}"), HOSTILE.replace("\x1b", "\ufffd")
    found = output("recommend", folder / "models/shop/ease", *user)
    assert (found.title[0], found.because_titles[0][:2], found.user[0]) == (f"'{clean}", "'=", f"={USER}")
    assert output("predict", folder, data).title[0] == f"'{clean}"

    run("recommend", folder, *user, "--out", tmp_path / "top.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "top.xlsx").active.rows)[1]
    assert [cell.data_type for cell in cells[:4]] == ["s", "s", "s", "n"]
    assert (cells[0].value, cells[1].value[:2], cells[2].value) == (f"={USER}", "00", clean)

    explain = ("explain", folder / "models/shop/mpcn", *user, "--item=001")
    assert clean in run(*explain)[1]
    run(*explain, "--out", tmp_path / "why.html")
    for page in (tmp_path / "why.html", folder / "report.html"):
        assert ("&lt;script&gt;" in page.read_text(), "<script>" in page.read_text()) == (True, False)


def test_a_shared_title_gets_its_year_and_a_file_without_ids_is_refused(trained, run, output, tmp_path):
    rows = f'Movie ID;Title;Year\n{ITEM};Dune;1984\nb;Dune;2021\nc;"Tom &amp; Jerry";1992\nc;;\n'
    (items := tmp_path / "items.csv").write_text(rows, encoding="utf-8-sig")
    similar = ("similar", trained("bias").folder, "--item=b", "--items", items, "--top=99")
    assert set(output(*similar).title) == {"Dune (1984)", "Tom & Jerry", ""}
    items.write_text("code,title\na,b\n")
    assert "no item column among code, title" in run(*similar)[2]


def test_training_again_without_titles_leaves_none(tmp_path):
    (items := tmp_path / "items.csv").write_text(f"item,title\n{ITEM},A kettle\n")
    train = {"data": "generated:100", "model": "popularity", "out": tmp_path / "model", "overwrite": True}
    assert "A kettle" in set(raytrain.train(**train, items=items).recommend("new", 99).title)
    assert "title" not in raytrain.train(**train).recommend("new")
