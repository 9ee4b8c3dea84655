import pytest

from raytrain.models.plus.folds import OutOfFoldStatistics


@pytest.fixture
def statistics_of_own_rating(monkeypatch):
    """Removes the guard that keeps a rating out of its own pair's statistics."""
    monkeypatch.setattr(
        OutOfFoldStatistics, "__call__", lambda self, rows: self.from_all_rows.of(rows.user, rows.item)
    )
