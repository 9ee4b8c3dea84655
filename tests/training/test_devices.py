"""torch's answers on machines whose GPU it counts but cannot use."""

from unittest.mock import Mock

import pytest
import torch

from raytrain.cluster.capacity import capacity
from raytrain.training.devices import GpuError, best_device, require_gpu, usable_gpus


@pytest.fixture(autouse=True)
def _one_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "init", Mock())
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 9))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    usable_gpus.cache_clear()
    yield
    usable_gpus.cache_clear()


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("init", Mock(side_effect=RuntimeError("The NVIDIA driver on your system is too old")), "too old"),
        ("get_device_capability", lambda: (6, 1), "capability is 6.1, and this torch needs 7.5"),
    ],
)
def test_a_laptop_says_why_it_uses_its_cpu_and_a_worker_fails(name, answer, cause, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, name, answer)
    assert (best_device().type, capacity(1).gpus) == ("cpu", 0)
    assert capsys.readouterr().err.count(cause) == 1
    with pytest.raises(GpuError, match=cause):
        require_gpu()


def test_a_working_card_is_used():
    assert (best_device().type, require_gpu().type, capacity(1).gpus) == ("cuda", "cuda", 1)
