import pytest

from raytrain import InputError
from raytrain.storage import locked, locks


@pytest.fixture(autouse=True)
def _short_leases(monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)


def test_a_run_has_one_writer_at_a_time(folder):
    with locked(folder), pytest.raises(InputError, match="Another sweep"), locked(folder):
        pass
    with locked(folder):
        assert (folder / ".lock").exists()


def test_the_lock_of_a_killed_sweep_expires(bucket, monkeypatch):
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.3)
    (bucket / ".lock").write_bytes(b"left behind")
    with locked(bucket):
        assert (bucket / ".lock").read_bytes() != b"left behind"
    assert not (bucket / ".lock").exists()
