"""Sweeps on a head with no CPUs and two one-CPU nodes, with things killed under them."""

import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from ray._private import services
from ray._raylet import GcsClient
from ray.cluster_utils import Cluster
from ray.core.generated.autoscaler_pb2 import DRAIN_NODE_REASON_PREEMPTION
from ray.thirdparty_files import psutil

import raytrain
from raytrain.cluster import startup
from raytrain.data.sources.generate import generate
from raytrain.storage import local_copy
from raytrain.training.evaluation import TrainedModel
from raytrain.training.spec import ModelSpec
from tests.cluster.heads import heed_ctrl_c
from tests.support import AWS, MAIN, ROOT, corpus_of, python

pytestmark = pytest.mark.slow
EPOCHS = 10
ONE_TRIAL = f"--data generated:3000 --model mpcar --trials 1 --epochs {EPOCHS} --set patience=99".split()


@pytest.fixture(scope="module")
def nodes(s3):
    with startup.private():
        cluster = Cluster(
            initialize_head=True, head_node_args={"num_cpus": 0, "num_gpus": 0, "include_dashboard": True}
        )
        try:
            for _ in range(2):
                add_node(cluster)
            yield cluster
        finally:
            cluster.shutdown()


def add_node(cluster):
    return cluster.add_node(num_cpus=1, num_gpus=0)


@pytest.fixture
def sweep(nodes, tmp_path):
    """Starts the main job on the cluster."""
    started = []

    def start(*arguments):
        environment = os.environ | {"RAY_ADDRESS": nodes.address, "RAYTRAIN_CHECKPOINT_SECONDS": "0"}
        with (tmp_path / "log").open("a") as log:
            command = [sys.executable, ROOT / "jobs/sweep.py", *map(str, arguments)]
            started.append(
                subprocess.Popen(command, env=environment, stdout=log, stderr=log, preexec_fn=heed_ctrl_c)
            )
        return started[-1]

    yield start
    for job in started:
        job.kill()
    print((tmp_path / "log").read_text())


def record(out, study="generated-3000-0/mpcar", number=0):
    path = out / f"trials/{study}/{number:04}.json"
    return json.loads(path.read_bytes()) if path.exists() else {"epochs": [], "status": "absent"}


def until(job, condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline, "the sweep hangs"
        assert job.poll() is None, "the sweep ended too soon"
        time.sleep(0.05)
    return value


def first_epochs(job, out):
    return until(job, lambda: len(epochs := record(out)["epochs"]) >= 2 and epochs)


def training_processes():
    """Ray names a process after the method that it is running."""
    everything = psutil.Process().children(recursive=True)
    return [
        p
        for p in everything
        if p.status() != psutil.STATUS_ZOMBIE and "".join(p.cmdline()).endswith(".train")
    ]


def curve(epochs):
    return [(epoch["train_mse"], epoch["valid_mse"]) for epoch in epochs]


@pytest.fixture(scope="module")
def undisturbed_ddp(nodes, tmp_path_factory):
    out, environment = tmp_path_factory.mktemp("undisturbed"), os.environ | {"RAY_ADDRESS": nodes.address}
    python(ROOT / "jobs/sweep.py", *ONE_TRIAL, "--workers", 2, "--out", out, env=environment, check=True)
    return curve(record(out)["epochs"])


def test_a_trial_whose_process_is_killed_goes_on_exactly_from_its_checkpoint(sweep, tmp_path):
    job = sweep(*ONE_TRIAL, "--out", out := tmp_path / "run")
    before = first_epochs(job, out)
    [actor] = until(job, training_processes)
    actor.kill()
    assert job.wait() == 0
    assert "goes on from its last checkpoint" in (tmp_path / "log").read_text()

    after = record(out)["epochs"]
    assert after[: len(before)] == before  # their timings too, so they were not run again
    spec = ModelSpec.of("mpcar", {"epochs": EPOCHS, "patience": 99})
    undisturbed = TrainedModel.on_cpu(spec, corpus_of(generate(3000), max_words=60)).epochs
    assert curve(after) == curve(epoch.model_dump() for epoch in undisturbed)


def test_ddp_on_s3_survives_a_lost_node_and_a_late_node_gets_the_corpus(
    undisturbed_ddp, sweep, nodes, bucket, tmp_path
):
    job = sweep(*ONE_TRIAL, "--workers", 2, "--out", out := bucket / "Zoë's run, 100%")
    before = first_epochs(job, out)
    nodes.remove_node(next(iter(nodes.worker_nodes)), allow_graceful=False)
    add_node(nodes)
    assert job.wait() == 0
    assert "goes on from its last checkpoint" in (tmp_path / "log").read_text()
    after = record(out)["epochs"]
    assert (after[: len(before)], len(after)) == (before, EPOCHS)

    assert curve(after) == undisturbed_ddp

    files = [path for path in local_copy(out).rglob("*") if path.is_file()]
    assert any("tfevents" in path.name for path in files)
    secrets = [AWS[name].encode() for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    assert not [
        path for path in [*files, tmp_path / "log"] for secret in secrets if secret in path.read_bytes()
    ]


def test_ddp_survives_a_drained_node_and_says_what_it_waits_for(undisturbed_ddp, sweep, nodes, tmp_path):
    job = sweep(*ONE_TRIAL, "--workers", 2, "--out", out := tmp_path / "run")
    before, drained = first_epochs(job, out), next(iter(nodes.worker_nodes))
    # With the driver paused the trial cannot end before Ray Train has given up the node, which then exits.
    job.send_signal(signal.SIGSTOP)
    GcsClient(nodes.address).drain_node(
        drained.node_id, DRAIN_NODE_REASON_PREEMPTION, "evicted", 1000 * int(time.time() + 2)
    )
    until(job, drained.dead_processes)
    nodes.remove_node(drained)
    job.send_signal(signal.SIGCONT)
    try:
        until(job, lambda: "Waiting for 2 CPU workers" in (tmp_path / "log").read_text())
    finally:
        add_node(nodes)
    assert job.wait() == 0
    assert "was interrupted" not in (tmp_path / "log").read_text()  # a drain uses up none of the retries

    after = record(out)
    assert (after["epochs"][: len(before)], curve(after["epochs"])) == (before, undisturbed_ddp)


def test_a_driver_killed_twice_resumes_without_losing_or_repeating_a_trial(sweep, tmp_path):
    out, finished = tmp_path / "run", {}
    options = "--data generated:3000 --model mpcar --model mf --trials 6 --epochs 6"
    command = [*options.split(), "--out", out]

    def ended():
        records = {path: path.read_text() for path in out.glob("trials/*/m*/*.json")}
        return {path: text for path, text in records.items() if json.loads(text)["status"] != "running"}

    for how in (signal.SIGKILL, signal.SIGINT):
        job = sweep(*command)
        until(job, lambda earlier=finished: len(ended()) >= len(earlier) + 2)
        job.send_signal(how)
        assert job.wait() != 0
        assert finished.items() <= ended().items()
        finished = ended()
    assert len(finished) < 12
    assert sweep(*command).wait() == 0

    assert finished.items() <= ended().items()
    trials = pd.read_csv(out / "trials.csv")
    assert trials.groupby("model").trial.agg(list).to_dict() == {
        "bias": [0],
        "mf": [*range(6)],
        "mpcar": [*range(6)],
    }
    kept = {path.relative_to(out).as_posix() for path in out.glob("trials/**/*.safetensors")}
    best = pd.read_csv(out / "results.csv").itertuples()
    assert kept == {f"trials/{row.dataset}/{row.model}/{row.best_trial:04}.best.safetensors" for row in best}


def test_a_folder_that_a_node_does_not_share_is_refused(sweep, nodes, tmp_path, monkeypatch):
    (own := tmp_path / "disk").mkdir()
    hiding = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs none {own} && exec "$@"',
        "-",
    ]
    if sys.platform != "linux" or subprocess.run([*hiding, "true"], capture_output=True).returncode:
        pytest.skip("a node cannot be given a disk of its own here")
    start = services.start_ray_process
    monkeypatch.setattr(
        services, "start_ray_process", lambda command, *a, **k: start([*hiding, *command], *a, **k)
    )
    stranger = add_node(nodes)
    try:
        assert sweep(*ONE_TRIAL, "--out", own / "run").wait() == 2
    finally:
        nodes.remove_node(stranger)
    assert f"do not share {own}/run. Give --out an s3:// URI" in (tmp_path / "log").read_text()


def test_workers_prepare_shards_in_s3_and_score_pairs_from_and_to_it(nodes, bucket, tmp_path):
    frame, environment = generate(3000), os.environ | {"RAY_ADDRESS": nodes.address}
    for part in range(3):
        (bucket / f"shards/{part}.csv").write_bytes(frame[part::3].to_csv(index=False).encode())
    done = python("-c", MAIN, "prepare", "--data", bucket / "shards", "--workers=2", env=environment)
    assert "2,400" in done.stdout, done.stderr
    model = raytrain.train(str(bucket / "shards"), "mpcar", epochs=1, out=str(bucket / "model"))
    assert model.corpus.rows_digest() == corpus_of(frame, max_words=60).rows_digest()

    score = ROOT / "jobs/score.py", bucket / "model", bucket / "shards", "--out", bucket / "scores.parquet"
    python(*score, env=environment, check=True)
    expected = pd.concat([model.predict(frame[part::3]) for part in range(3)], ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_parquet(local_copy(bucket / "scores.parquet")), expected, atol=1e-5)


def test_a_head_without_cpus_derives_no_features(sweep, tmp_path, monkeypatch):
    (tmp_path / "watched.py").write_text(
        "import os\nfrom tests.models.outside import Activity\nclass Watched(Activity):\n    @classmethod\n"
        "    def derive_features(cls, corpus):\n"
        f"        print(os.getpid(), file=open({str(tmp_path / 'derived')!r}, 'a'), flush=True)\n"
        "        return super().derive_features(corpus)\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}")
    job = sweep(
        "--data=generated:400",
        "--model=watched:Watched",
        "--trials=3",
        "--epochs=1",
        "--out",
        tmp_path / "run",
    )
    assert job.wait() == 0
    [process] = (tmp_path / "derived").read_text().split()
    assert int(process) != job.pid
