"""A PyTorch network behind the runtime's `Graph`, so that training can use the host code."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from frigid.arrays import Array
from frigid.backends.interface import Inputs, Store
from frigid.backends.tables import on_host, store_on_host


@dataclass(frozen=True)
class TorchGraph:
    network: nn.Module
    outputs: tuple[str, ...]

    @torch.inference_mode()
    def run(self, inputs: Inputs, store: Store | None = None) -> dict[str, Array]:
        device = next(self.network.parameters()).device
        found = self.network(**{k: x.to(device) for k, x in tensors(on_host(inputs)).items()})
        named = zip(self.outputs, found if isinstance(found, tuple) else [found], strict=True)
        return store_on_host({name: tensor.float().cpu().numpy() for name, tensor in named}, store)


def tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
