"""`python jobs/sweep.py`, as a user runs it."""

import zipfile

import pandas as pd
import yaml

from raytrain.data.catalogue import catalogue
from raytrain.data.generate import generate
from raytrain.runs.config import resolve
from tests.cluster.guard import guarded_environment
from tests.support import MAIN, ROOT, amazon_file, python


def serve_the_catalogue(server):
    entries = {}
    for seed, name in enumerate(catalogue().data):
        (server.folder / f"{name}.json.gz").write_bytes(amazon_file(generate(200, seed)))
        entries[name] = {"url": f"{server.url}/{name}.json.gz", "lines": 200}
    with zipfile.ZipFile(server.folder / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", "".join(f"{word}{' 0.5' * 50}\n" for word in ("good", "awful")))
    vectors = {"glove.6B.50d": {"url": f"{server.url}/glove.zip", "member": "50d.txt", "lines": 2}}
    (server.folder / "catalogue.yaml").write_text(yaml.safe_dump({"data": entries, "word_vectors": vectors}))
    return server.folder / "catalogue.yaml"


def test_the_bare_job_sweeps_the_ten_subsets_and_stays_on_loopback(server, tmp_path):
    small = {
        "RAYTRAIN_CATALOGUE": str(serve_the_catalogue(server)),
        "RAYTRAIN_TRIALS": "2",
        "RAYTRAIN_EPOCHS": "1",
    }
    job = python(ROOT / "jobs/sweep.py", env=guarded_environment(tmp_path) | small, cwd=tmp_path)
    assert job.returncode == 0, job.stderr

    [run] = (tmp_path / "home/raytrain-runs").iterdir()
    assert str(run) in job.stderr
    results, models = pd.read_csv(run / "results.csv"), ["bias", *resolve("amazon", {}).models]
    assert results[["dataset", "model"]].values.tolist() == [[d, m] for d in catalogue().data for m in models]
    assert results.test_mse.notna().all()
    assert len(job.stdout.splitlines()) == 2 + len(results)
    assert len(server.requests) == 11
    # In parallel: the studies advance together, not one data set after another.
    order = [line.split("/")[0] for line in job.stderr.splitlines() if "] trial " in line]
    assert set(order[: len(order) * 3 // 4]) == set(catalogue().data)

    assert set((tmp_path / "log").read_text().splitlines()) == {"local"}
    assert not list((tmp_path / "home").glob("*ray_bootstrap*")) + list((tmp_path / "home").glob(".ray"))


def test_ddp_training_stays_on_loopback(tmp_path):
    command = ["train", "--data", "generated:300", "--model", "mf", "--workers", "2", "--epochs", "2"]
    job = python("-c", MAIN, *command, env=guarded_environment(tmp_path))
    assert job.returncode == 0, job.stderr
    assert job.stdout.splitlines()[-1].split()[:2] == ["generated-300-0", "mf"]
    assert set((tmp_path / "log").read_text().splitlines()) == {"local"}
