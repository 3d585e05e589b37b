"""Our PyTorch networks, run as the authors run theirs.

That is in float32, with the conditioning computed anew for each sample at each pass, and the head
at every position. ICEBERG's host code is ours, which flatters the baseline a little.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from frigid.arrays import Bools, Floats, Ints
from frigid.chemistry.formula import Formula
from frigid.execution.setup import Setup
from frigid.networks.denoiser.conditioning import active_bits
from frigid.networks.denoiser.network import log_probabilities
from frigid.networks.denoiser.sequences import lengths_of
from frigid.networks.mist.inputs import Ion
from frigid.search.model import Model
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.iceberg import Iceberg


@contextmanager
def opened(
    load: Callable[[], tuple[Denoiser, Iceberg]], device: str, threads: int
) -> Iterator[Model]:
    """The starter, with these networks in place of its graphs."""
    torch.set_num_threads(threads)
    network, iceberg = load()
    denoiser: Any = Recomputing(network.to(device))
    # Like theirs, a run on the CPU has no padding.
    hosted = iceberg.hosted(1) if device == "cpu" else iceberg.to(device).hosted()
    with Setup(backend="cpu").open() as model:
        yield replace(model, denoiser=denoiser, iceberg=hosted)


@dataclass(frozen=True)
class Recomputing:
    """In the place of the runtime's `Denoiser`."""

    network: Denoiser

    async def condition(
        self, formula: Formula, fingerprint: Floats, scope: ExitStack, ion: Ion | None = None
    ) -> list[Ints]:
        config = self.network.config
        return [formula.counts(config.elements), *active_bits(fingerprint, config.thresholds)]

    async def predict(self, context: list[Ints], tokens: Ints, wanted: Bools) -> Floats:
        device, length = self.network.backbone.output_bias.device, lengths_of(tokens).max()
        with torch.inference_mode():
            ids = torch.tensor(tokens[:, :length], device=device)
            each = [torch.tensor(part, device=device).expand(len(ids), -1) for part in context]
            logits = self.network(ids, *each, wanted=torch.arange(ids.numel(), device=device))
            return log_probabilities(logits[np.flatnonzero(wanted[:, :length])].cpu().numpy())
