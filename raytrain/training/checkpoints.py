"""All that a training needs in order to go on after an epoch, as one safetensors file.

There is no random state to keep: each epoch seeds its own from the seed, its number and the rank.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import safetensors.torch
import torch
from pydantic import BaseModel, TypeAdapter
from torch import Tensor, nn

from raytrain.ops.tables import RowAdam

Optimisers = list[RowAdam | torch.optim.Optimizer]


class Epoch(BaseModel):
    train_mse: float
    valid_mse: float
    train_seconds: float  # the whole training pass, batch assembly included
    valid_seconds: float
    examples: int


EPOCHS = TypeAdapter(list[Epoch])


class Past(NamedTuple):
    epochs: list[Epoch]
    best_weights: bytes


def checkpoint(model: nn.Module, optimisers: Optimisers, past: Past) -> bytes:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser {number}/{parameter}/{name}": value for name, value in state.items()}
    for name, content in {"epochs": EPOCHS.dump_json(past.epochs), "best": past.best_weights}.items():
        tensors[f"past/{name}"] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
    return serialise(tensors)


def resume(content: bytes, model: nn.Module, optimisers: Optimisers) -> Past:
    sections: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in safetensors.torch.load(content).items():
        section, _, name = key.partition("/")
        sections[section][name] = value
    model.load_state_dict(sections["model"])
    for number, optimiser in enumerate(optimisers):
        state: dict[int, Any] = defaultdict(dict)
        for key, value in sections[f"optimiser {number}"].items():
            parameter, name = key.split("/")
            state[int(parameter)][name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    epochs, best = (sections["past"][name].numpy().tobytes() for name in ("epochs", "best"))
    return Past(EPOCHS.validate_json(epochs), best)


def serialise(tensors: dict[str, Tensor]) -> bytes:
    # Copied one by one, since cuDNN keeps a recurrent layer's weights in one block.
    return safetensors.torch.save({name: value.cpu() for name, value in tensors.items()})
