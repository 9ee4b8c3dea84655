import io
from functools import cache
from tempfile import mkdtemp
from types import SimpleNamespace

import pandas as pd
import pytest

import raytrain
from raytrain.data.sources.generate import generate
from tests.support import SMALL, reviews


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    @cache
    def train(name, rows=600, **options):
        reviews(rows).to_parquet(data := folder / f"{rows}.parquet")
        return raytrain.train(data, name, out=mkdtemp(dir=folder), **SMALL | {"epochs": 2} | options)

    return train


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Reviews with tastes, their items' titles, and a sweep's folder with a winner of each task."""
    folder, rows = tmp_path_factory.mktemp("shop"), generate(6000, tastes=True)
    rows.to_parquet(folder / "shop.parquet")
    ids = rows["item"].unique()
    items = pd.DataFrame({"item": ids, "title": [f"Title {name.rpartition('-')[2]}" for name in ids]})
    items.to_csv(folder / "items.csv", index=False)
    raytrain.sweep(
        folder / "shop.parquet", "ranker", trials=1, epochs=2, items=folder / "items.csv", out=folder / "run"
    )
    return SimpleNamespace(rows=rows, run=folder / "run", ranker=folder / "run/models/shop/ranker")


@pytest.fixture
def output(run):
    """The table that a command prints."""

    def command(*arguments):
        code, out, err = run(*arguments)
        assert code == 0, err
        return pd.read_csv(io.StringIO(out), keep_default_na=False)

    return command
