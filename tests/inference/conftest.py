from functools import cache
from tempfile import mkdtemp

import pytest

import raytrain
from tests.support import SMALL, reviews


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    @cache
    def train(name, rows=600, **options):
        reviews(rows).to_parquet(data := folder / f"{rows}.parquet")
        return raytrain.train(data, name, out=mkdtemp(dir=folder), **SMALL | {"epochs": 2} | options)

    return train
