"""The leak checks notice when one of the guards is gone."""

import numpy as np
import pytest

from raytrain.data.building import build
from raytrain.models import mpcar_plus
from raytrain.models.base import TextModel
from raytrain.models.registry import BUILT_IN, model_class
from raytrain.ops.histories import HistoryReader
from raytrain.testing import Candidate
from raytrain.testing.leaks import change_from_rewriting_own_rows, change_from_rewriting_test_rows
from tests.support import RATING_MODELS

TEXT_MODELS = [name for name in BUILT_IN if issubclass(model_class(name), TextModel)]


@pytest.fixture(autouse=True)
def _full_trust(monkeypatch):
    """On so few rows mpcar-plus would all but ignore its network, and so hide a leak in it."""
    monkeypatch.setattr(mpcar_plus, "HALF_TRUST_ROWS", 0)


@pytest.mark.parametrize("name", RATING_MODELS)
def test_the_check_notices_constants_fitted_on_test_rows(name, monkeypatch):
    monkeypatch.setattr(build, "_usable", lambda split: np.ones(len(split), bool))
    assert change_from_rewriting_test_rows(Candidate.of(name)) > 1e-3


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_the_check_notices_test_text_in_histories(name, monkeypatch):
    numbered = build.number_reviews
    monkeypatch.setattr(
        build,
        "number_reviews",
        lambda table, copies, readable: numbered(table, copies, np.ones_like(readable)),
    )
    assert change_from_rewriting_test_rows(Candidate.of(name)) > 1e-5


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_the_check_notices_a_row_that_reads_its_own_review(name, monkeypatch):
    guarded = HistoryReader.reviews
    monkeypatch.setattr(
        HistoryReader, "reviews", lambda self, b: guarded(self, b._replace(review_B=b.review_B * 0))
    )
    assert change_from_rewriting_own_rows(Candidate.of(name)) > 1e-3


@pytest.mark.usefixtures("statistics_of_own_rating")
def test_the_check_notices_statistics_that_hold_a_rows_own_rating():
    assert change_from_rewriting_own_rows(Candidate.of("mpcar-plus")) > 1e-3
