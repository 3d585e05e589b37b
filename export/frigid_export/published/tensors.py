"""Moving the authors' tensors into our networks."""

import re
from collections.abc import Mapping
from typing import TypeVar

from torch import Tensor, nn

from frigid.errors import InputError
from frigid_training.recipe import load_recipe

Weights = dict[str, Tensor]
Network = TypeVar("Network", bound=nn.Module)

PAPER = load_recipe("paper")


def rename(weights: Mapping[str, Tensor], unused: str, names: Mapping[str, str]) -> Weights:
    """Drop what matches `unused`, then make each substitution in turn."""
    renamed = {key: value for key, value in weights.items() if not re.search(unused, key)}
    for old, new in names.items():
        renamed = {re.sub(old, new, key): value for key, value in renamed.items()}
    return renamed


def count(weights: Weights, prefix: str) -> int:
    """How many numbered layers there are after `prefix`."""
    return len(
        {key.removeprefix(prefix).split(".")[0] for key in weights if key.startswith(prefix)}
    )


def filled(network: Network, weights: Weights) -> Network:
    shapes = {key: tensor.shape for key, tensor in network.state_dict().items()}
    faults = {
        "missing": [key for key in shapes if key not in weights],
        "unexpected": [key for key in weights if key not in shapes],
        "misshapen": [
            key for key in weights if weights[key].shape != shapes.get(key, weights[key].shape)
        ],
        "not finite": [key for key in weights if not weights[key].isfinite().all()],
    }
    for fault, keys in faults.items():
        if keys:
            raise InputError(f"{len(keys)} tensors are {fault}, such as {', '.join(keys[:3])}")
    network.load_state_dict(weights)
    return network.eval()
