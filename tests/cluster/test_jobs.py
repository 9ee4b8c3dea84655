"""`ray job submit -- python jobs/sweep.py` on the head of `make cluster`. The last test ends the head."""

import json
from pathlib import Path

import pandas as pd
import pytest
import requests

import raytrain
from tests.cluster import heads

pytestmark = pytest.mark.slow
SWEEP = ("--", "python", "jobs/sweep.py", "--data", "generated:600", "--model", "mf")


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with heads.head(tmp_path_factory.mktemp("head"), "--num-cpus=1", "--num-gpus=0") as running:
        yield running


def finished_records(run):
    records = {path: path.read_bytes() for path in run.glob("trials/*/*/*.json")}
    return {path: text for path, text in records.items() if json.loads(text)["status"] != "running"}


def test_the_head_refuses_a_client_without_its_token(head):
    assert requests.get(f"{head.url}/api/jobs/", timeout=60).status_code == 401


def test_a_relative_out_outlasts_the_jobs_working_copy(head):
    log = head.job("submit", "--working-dir", ".", *SWEEP, "--trials", "1", "--epochs", "1", "--out", "kept")

    run = head.home / "raytrain-runs/kept"
    assert f"Results go to {run}" in log
    assert pd.read_csv(run / "results.csv").test_mse.notna().tolist() == [True, True]
    raytrain.load(next(run.glob("models/*/mf")))


def test_a_stopped_job_resumes_and_runs_no_finished_trial_again(head, tmp_path):
    run = tmp_path / "run"
    sweep = (*SWEEP, "--model", "mpcar", "--trials", "12", "--epochs", "3", "--out", run)
    head.job("submit", "--no-wait", "--submission-id", "first", *sweep)
    heads.wait_for(lambda: len(finished_records(run)) >= 3)
    head.job("stop", "first")
    assert head.get("/api/jobs/first")["status"] == "STOPPED"
    before = finished_records(run)
    assert len(before) < 25

    log = head.job("submit", *sweep)

    trials = pd.read_csv(run / "trials.csv")
    assert trials.model.value_counts().to_dict() == {"bias": 1, "mf": 12, "mpcar": 12}
    assert set(trials.status) <= {"completed", "stopped"}
    assert before.items() <= finished_records(run).items()
    assert log.count("] trial ") == 25 - len(before)


def test_the_head_stays_on_loopback_and_leaves_nothing_after_ctrl_c(head):
    assert head.interrupt() == []
    assert head.process.poll() == 0
    assert not list(Path(head.environment["RAY_TMPDIR"]).rglob("ray_current_cluster"))
    assert set((head.folder / "log").read_text().splitlines()) == {"local"}
