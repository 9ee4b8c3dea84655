"""All that a training needs in order to go on after an epoch, as one safetensors file.

There is no random state to keep: each epoch seeds its own from the seed, its number and the rank.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import Tensor, nn
from torch.optim import Optimizer

from raytrain.tasks import Epoch
from raytrain.training.step import Step

EPOCHS = TypeAdapter(list[Epoch])


class TrainingState(NamedTuple):
    epochs: list[Epoch]
    best_weights: bytes


def checkpoint(model: nn.Module, step: Step, progress: TrainingState) -> bytes:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for number, part in enumerate([step.average, *step.optimisers]):
        states = part.state_dict()["state"] if isinstance(part, Optimizer) else {0: part.state()}
        for parameter, state in states.items():
            tensors |= {f"state {number}/{parameter}/{name}": value for name, value in state.items()}
    for name, content in {"epochs": EPOCHS.dump_json(progress.epochs), "best": progress.best_weights}.items():
        tensors[f"past/{name}"] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
    return serialise(tensors)


def resume(content: bytes, model: nn.Module, step: Step) -> TrainingState:
    sections: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in safetensors.torch.load(content).items():
        section, _, name = key.partition("/")
        sections[section][name] = value
    model.load_state_dict(sections["model"])
    for number, part in enumerate([step.average, *step.optimisers]):
        states: dict[int, Any] = defaultdict(dict)
        for key, value in sections[f"state {number}"].items():
            parameter, name = key.split("/")
            states[int(parameter)][name] = value
        if isinstance(part, Optimizer):
            part.load_state_dict(part.state_dict() | {"state": states})
        else:
            for name, tensor in part.state().items():
                tensor.copy_(states[0][name])
    epochs, best = (sections["past"][name].numpy().tobytes() for name in ("epochs", "best"))
    return TrainingState(EPOCHS.validate_json(epochs), best)


def serialise(tensors: dict[str, Tensor]) -> bytes:
    # Copied one by one: safetensors refuses tied weights, and cuDNN keeps a recurrent layer's in one block.
    layout = torch.contiguous_format
    return safetensors.torch.save(
        {name: value.to("cpu", copy=True, memory_format=layout) for name, value in tensors.items()}
    )
