import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from raytrain import ops
from tests.support import Server

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """No test reads the developer's settings, or writes to their cache or their runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RAYTRAIN_")]:
            if name != "RAYTRAIN_TEST_DATA":
                patch.delenv(name)
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("RAYTRAIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("RAYTRAIN_RUNS", str(tmp_path_factory.mktemp("runs")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RAYTRAIN_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RAYTRAIN_TEST_DATA does not name a folder of real reviews")
    return Path(folder).resolve()


@pytest.fixture(params=["cpu", "cpu-padded", "cuda"])
def device(request, monkeypatch):
    """Each path through `ops`. The GPU's also runs on the CPU, where every machine can check it."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "cpu-padded":
        monkeypatch.setattr(ops, "padded", lambda tensor: True)
    return torch.device(request.param.removesuffix("-padded"))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A web server on loopback for a folder, and an empty cache to download into."""
    monkeypatch.setenv("RAYTRAIN_CACHE", str(tmp_path / "cache"))
    with Server(tmp_path / "served") as running:
        yield running
