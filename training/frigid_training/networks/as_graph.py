"""A PyTorch network behind the runtime's `Graph`, so that training can use the host code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor, nn

from frigid.arrays import Array


@dataclass(frozen=True)
class TorchGraph:
    network: nn.Module
    outputs: tuple[str, ...]
    constants: Mapping[str, Array] = field(default_factory=dict)

    @torch.inference_mode()
    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        device, given = next(self.network.parameters()).device, {**self.constants, **inputs}
        found = self.network(**{name: x.to(device) for name, x in tensors(given).items()})
        named = zip(self.outputs, found if isinstance(found, tuple) else [found], strict=True)
        return {name: tensor.cpu().numpy() for name, tensor in named}

    def bind(self, constants: Mapping[str, Array]) -> Self:
        return replace(self, constants={**self.constants, **constants})


def tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
