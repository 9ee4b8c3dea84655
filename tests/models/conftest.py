import pytest

from raytrain.models.plus.folds import LeftOutStatistics


@pytest.fixture
def statistics_of_own_rating(monkeypatch):
    """Removes the guard that keeps a rating out of its own pair's statistics."""
    monkeypatch.setattr(
        LeftOutStatistics, "__call__", lambda self, rows: self._whole.of(rows.user, rows.item)
    )
