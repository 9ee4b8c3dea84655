import numpy as np
import pandas as pd
import pytest

from raytrain.data.reading import tables
from tests.support import ITEM, USER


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
    monkeypatch.setattr(tables, "BLOCK_ROWS", 2)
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
