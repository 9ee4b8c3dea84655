import logging
import os
import uuid
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from raytrain import ops
from raytrain.cli import main
from raytrain.storage import locate
from tests.server import Server
from tests.support import AWS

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


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A real S3 server on loopback, and a client. Nothing reads the developer's AWS settings."""
    import boto3
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        nowhere = str(tmp_path_factory.mktemp("aws") / "none")
        for name, value in AWS.items():
            patch.setenv(name, value)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_CONFIG_FILE", nowhere)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", nowhere)
        yield boto3.Session().client("s3")
    server.stop()


@pytest.fixture
def bucket(s3):
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    s3.create_bucket(Bucket=name)
    return locate(f"s3://{name}")


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    """An empty folder of each kind."""
    return tmp_path / "folder" if request.param == "disk" else request.getfixturevalue("bucket") / "folder"


@pytest.fixture
def run(capsys):
    """Runs a command in this process, for its exit status, standard output and standard error."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A web server on loopback for a folder, and an empty cache to download into."""
    monkeypatch.setenv("RAYTRAIN_CACHE", str(tmp_path / "cache"))
    with Server(tmp_path / "served") as running:
        yield running
