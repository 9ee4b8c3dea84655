"""The optimisers of a model."""

from typing import Any

import torch
from torch import nn

from raytrain.messages import InputError
from raytrain.ops.embeddings import RMSPROP_BETA2, EmbeddingTable, LazyAdam
from raytrain.settings import TrainingSettings


def dense_parameters(model: nn.Module) -> list[nn.Parameter]:
    """The trained parameters other than embedding tables."""
    tables = {module.weight for module in model.modules() if isinstance(module, EmbeddingTable)}
    return [p for p in model.parameters() if p.requires_grad and p not in tables]


def optimisers(
    model: nn.Module, settings: TrainingSettings, dense_factor: float = 1
) -> list[LazyAdam | torch.optim.Optimizer]:
    """One for each trained embedding table, and one for all other parameters, at a multiple of the rate."""
    if settings.optimiser not in ("adam", "rmsprop"):  # a model's own settings may allow more
        raise InputError(f"There is no optimiser {settings.optimiser!r}. Use adam or rmsprop.")
    rate, decay, adam = settings.learning_rate, settings.weight_decay, settings.optimiser == "adam"
    tables = [part for part in model.modules() if isinstance(part, EmbeddingTable)]
    found: list[LazyAdam | torch.optim.Optimizer] = [
        LazyAdam(table, rate, decay, adam) for table in tables if table.weight.requires_grad
    ]
    if dense := dense_parameters(model):
        common: dict[str, Any] = {
            "lr": rate * dense_factor,
            "weight_decay": decay,
            "capturable": dense[0].is_cuda,
        }
        if adam:
            found.append(torch.optim.Adam(dense, fused=True, **common))
        else:
            found.append(torch.optim.RMSprop(dense, alpha=RMSPROP_BETA2, **common))
    return found
