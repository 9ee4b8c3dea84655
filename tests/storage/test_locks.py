import time
from itertools import count

import pytest

from raytrain import InputError
from raytrain.interrupts import sigterm_as_interrupt
from raytrain.storage import locked, locks
from raytrain.storage.s3 import S3Path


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


@pytest.mark.parametrize("fault", ["sent again", "no reply at all", "conflict"])
def test_a_lost_reply_does_not_lose_the_lock(fault, bucket, monkeypatch):
    write, numbers, writes = S3Path.write_bytes, count(), []

    def unreliable(self, content, **condition):
        """Upsets the second renewal, and the first write too if botocore would send it again."""
        writes.append(number := next(numbers))
        if (number, fault) == (2, "conflict"):
            raise FileExistsError
        tag = write(self, content, **condition)
        if (number, fault) == (2, "no reply at all"):
            raise InputError("S3 cannot be used")
        return write(self, content, **condition) if number in (0, 2) and fault == "sent again" else tag

    monkeypatch.setattr(S3Path, "write_bytes", unreliable)
    with locked(bucket):
        deadline = time.monotonic() + 20
        while len(writes) < 6:
            assert time.monotonic() < deadline, "the lock is no longer renewed"
            time.sleep(0.05)
    assert not (bucket / ".lock").exists()


def test_a_sweep_that_was_taken_over_stops_and_leaves_the_new_lock(bucket, capsys):
    def sweep():
        with sigterm_as_interrupt(), locked(bucket):
            (bucket / ".lock").write_bytes(b"another holder")
            for _ in range(400):
                time.sleep(0.05)

    with pytest.raises(KeyboardInterrupt):
        sweep()
    assert "has taken over" in capsys.readouterr().err
    assert (bucket / ".lock").read_bytes() == b"another holder"
