"""MIST's batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Bools, Ints
from frigid.networks.batching import in_batches
from frigid.networks.mist.inputs import Ion
from frigid_training.data.augmentation import vary_measured, vary_simulated
from frigid_training.data.simulated import SimulatedSpectrum
from frigid_training.data.spectra import Compound, to_batch
from frigid_training.recipe import MistRecipe


@dataclass(frozen=True)
class SpectrumBatches:
    """Drawn by compound, so that much-measured ones do not dominate."""

    measured: Sequence[Compound]
    recipe: MistRecipe
    lexicon: Ints
    simulated: Sequence[SimulatedSpectrum] = ()
    simulated_share: float = 0.0

    def __call__(self, rng: np.random.Generator) -> list[dict[str, Tensor]]:
        recipe, examples = self.recipe, []
        total = recipe.batch * recipe.batches_per_step
        simulated = round(total * self.simulated_share)
        for i in rng.choice(len(self.measured), total - simulated):
            compound = self.measured[i]
            examples.append((vary_measured(compound, recipe, rng), compound.fingerprint))
        for i in rng.choice(len(self.simulated), simulated):
            ion = vary_simulated(self.simulated, i, recipe, rng)
            examples.append((ion, self.simulated[i].structure.fingerprint))
        examples.sort(key=lambda example: len(example[0].fragments))  # to spare padding
        return [self._batch(some) for some in in_batches(examples, recipe.batch)]

    def _batch(self, examples: Sequence[tuple[Ion, Bools]]) -> dict[str, Tensor]:
        ions, fingerprints = zip(*examples, strict=True)
        target = torch.from_numpy(np.stack(fingerprints))
        return to_batch(ions, self.recipe.network.peaks, self.lexicon) | {"target": target}
