"""Weights of format 1, made to fit today's model without changing a prediction."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def from_format_1(model: nn.Module, weights: dict[str, Tensor], *_: Any) -> None:
    """It had no topics, products or bends, and trusted its network in full. They are given no effect."""
    if "trust" in weights:
        return
    for name, today in model.state_dict().items():
        if name.startswith("topics.") or name == "prior.bends_V":
            weights[name] = torch.zeros_like(today)
        elif name.startswith("standardise.") or name == "prior.weights_X":
            blank = float(name == "standardise.spread_X")
            weights[name] = F.pad(weights[name], (0, len(today) - len(weights[name])), value=blank)
    weights["trust"] = torch.ones(())
