"""Ray's own autoscaler, whose fake provider starts each node as processes on this machine."""

import pandas as pd
import pytest
import yaml
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID

from tests.cluster import heads

pytestmark = pytest.mark.slow


def launcher_file(port):
    """Nodes of one CPU, so that two workers need two nodes."""
    worker = {"CPU": 1, "object_store_memory": 200 * 2**20}
    config = {
        "cluster_name": "fake",
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "max_workers": 2,
        "idle_timeout_minutes": 0.2,
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "worker": {"resources": worker, "node_config": {}, "min_workers": 0, "max_workers": 2},
        },
    }
    unused = ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    rest = {"auth": {}, "file_mounts": {}, "cluster_synced_files": []}
    return yaml.safe_dump(config | rest | {f"{kind}_commands": [] for kind in unused})


@pytest.fixture
def head(tmp_path):
    port = heads.free_port()
    variables = {
        "RAY_FAKE_CLUSTER": "1",
        # As `ray up` starts a head.
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
        "RAY_NODE_TYPE_NAME": "ray.head.default",
    }
    options = (f"--port={port}", "--num-cpus=0", "--num-gpus=0")
    with heads.head(tmp_path, *options, launcher_file=launcher_file(port), **variables) as running:
        yield running


def test_a_sweep_grows_the_cluster_from_zero_trains_across_two_nodes_and_shrinks_it(head, tmp_path):
    def workers(*states):
        nodes = head.listed("nodes")
        return {node["node_id"] for node in nodes if node["state"] in states and not node["is_head_node"]}

    assert not workers("ALIVE", "DEAD")

    sweep = ("--data", "generated:600", "--model", "mf", "--trials", "3", "--epochs", "2", "--workers", "2")
    head.job("submit", "--", "python", "jobs/sweep.py", *sweep, "--out", tmp_path / "run")

    results = pd.read_csv(tmp_path / "run/results.csv").set_index("model")
    assert results.trials["mf"] == 3
    assert results.test_mse.notna().all()
    ranks = [actor for actor in head.listed("actors") if actor["class_name"] == "RayTrainWorker"]
    assert len(ranks) == 2
    assert {rank["node_id"] for rank in ranks} == workers("ALIVE", "DEAD")
    assert len(workers("ALIVE", "DEAD")) == 2

    heads.wait_for(lambda: not workers("ALIVE"))
    assert set((tmp_path / "log").read_text().splitlines()) == {"local"}
