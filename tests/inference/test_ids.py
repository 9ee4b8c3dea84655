"""One ID has one reading, whatever wrote it."""

from decimal import Decimal

import pandas as pd
import pytest

import raytrain
from tests.support import reviews

FRAME = reviews(200).assign(
    user=lambda rows: rows.user.factorize()[0] + 100, item=lambda rows: rows["item"].factorize()[0] + 100
)
PAIRS = FRAME[["user", "item"]]
WRITERS = {
    "floats.csv": lambda file: PAIRS.astype(float).to_csv(file, index=False),
    "floats.json": lambda file: PAIRS.astype(float).to_json(file, orient="records"),
    "floats.parquet": lambda file: PAIRS.astype("float32").to_parquet(file),
    "decimals.parquet": lambda file: PAIRS.map(lambda number: Decimal(f"{number}.00")).to_parquet(file),
    "numbered.csv": lambda file: PAIRS.set_axis([0, 1], axis=1).to_csv(file, index=False),
    "index.csv": lambda file: PAIRS.to_csv(file, header=False),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    FRAME.to_csv(data := tmp_path_factory.mktemp("ids") / "r.csv", index=False)
    return raytrain.train(data, "bias", out=data.parent / "model")


@pytest.mark.parametrize("name", WRITERS)
def test_whole_numbers_match_however_they_are_written(name, model, run, tmp_path):
    WRITERS[name](tmp_path / name)
    assert run("predict", model.folder, tmp_path / name, "--out", tmp_path / "out.csv")[0] == 0
    expected = model.predict(PAIRS).prediction
    pd.testing.assert_series_equal(pd.read_csv(tmp_path / "out.csv").prediction, expected, atol=1e-4)


def test_unseen_rows_are_counted_and_a_blank_one_is_not_dropped(model, run, tmp_path):
    (tmp_path / "p.csv").write_text("user,item\n100,100\nnew,100\n")
    assert "2 rows: 1 with an unseen user and 0" in run("predict", model.folder, tmp_path / "p.csv")[2]
    (tmp_path / "p.csv").write_text("user,item\n100,100\n,\n101,100\n")
    code, _, err = run("predict", model.folder, tmp_path / "p.csv")
    assert (code, "data row 2: no user" in err) == (2, True)


def test_a_frame_may_have_the_column_names_that_a_file_may(model):
    renamed = PAIRS.set_axis(["reviewerID", "asin"], axis=1)
    assert model.predict(renamed).prediction.equals(model.predict(PAIRS).prediction)
    assert model.recommend(renamed[:1]).equals(model.recommend(100))
