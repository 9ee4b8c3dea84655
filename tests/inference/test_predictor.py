import tracemalloc

import numpy as np
import pandas as pd
import pytest

import raytrain
from raytrain.models.plus import folds
from tests.support import ITEM, USER, predictions, reviews


@pytest.mark.parametrize("name", ["mf", "item-knn", "narre", "deepconn", "mpcar", "mpcar-plus"])
def test_precomputed_tables_change_no_prediction_on_any_device(name, trained, device):
    on_cpu, pairs = trained(name), reviews(600)[::5]
    pairs = pd.concat([pairs, pairs.assign(user=pairs.user.iloc[::-1].array), pairs[:1].assign(item="new")])
    model = raytrain.load(on_cpu.folder, device=device)
    expected = predictions(model.network, model.corpus, pairs)
    np.testing.assert_allclose(model.predict(pairs).prediction, expected, atol=1e-4)
    best = model.recommend(USER, top=3)
    np.testing.assert_allclose(best.prediction, model.predict(best).prediction, atol=1e-4)


def test_a_loaded_mpcar_plus_works_out_no_statistics_again(trained, monkeypatch):
    model = raytrain.load(trained("mpcar-plus").folder)
    monkeypatch.delattr(folds, "Statistics")
    assert model.predict(reviews(600)).prediction.notna().all()
    assert len(model.recommend([USER, "new"], top=2)) == 4


def test_one_prediction_allocates_nothing_that_grows_with_the_corpus(tmp_path):
    def peak_bytes(rows):
        ids = np.random.default_rng(0).integers(rows // 5, size=(2, rows)).astype(str)
        pd.DataFrame({"user": ids[0], "item": ids[1], "rating": np.arange(rows) % 5}).to_parquet(
            tmp_path / "r.parquet"
        )
        model = raytrain.train(
            tmp_path / "r.parquet", "mf", epochs=1, batch_size=9999, out=tmp_path / str(rows)
        )
        pair = pd.DataFrame({"user": [ids[0, 0], USER], "item": [ids[1, 0], ITEM]})
        tracemalloc.start()
        model.predict(pair)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(500) + 10_000 > peak_bytes(50_000)
