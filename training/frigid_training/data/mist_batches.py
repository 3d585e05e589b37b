"""MIST's batches."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from frigid_training.data.augmentation import MeasuredSpectra
from frigid_training.data.corpus import unpack
from frigid_training.data.peak_tables import trimmed, with_bag
from frigid_training.data.simulated import Simulated
from frigid_training.data.tables import Table, draw_rows, joined, take
from frigid_training.recipe import MistRecipe


@dataclass(frozen=True)
class SpectrumBatches:
    """Drawn by compound, so that much-measured ones do not dominate."""

    measured: MeasuredSpectra
    fingerprints: Tensor  # [measured compounds, bits]
    recipe: MistRecipe
    lexicon: Tensor
    simulated: Simulated | None = None
    simulated_share: float = 0.0

    def __call__(self, rng: np.random.Generator) -> list[Table]:
        total, parts = self.recipe.batch * self.recipe.batches_per_step, []
        simulated = round(total * self.simulated_share)
        if simulated < total:
            device = self.fingerprints.device
            rows = torch.randint(len(self.fingerprints), (total - simulated,), device=device)
            parts.append(self.measured.varied(rows) | {"target": self.fingerprints[rows]})
        if self.simulated and simulated:
            molecules = self.simulated.corpus.table
            rows = draw_rows(molecules["weight"], simulated)
            target = unpack(molecules["fingerprint"][rows])
            parts.append(self.simulated.spectra.varied(rows) | {"target": target})
        examples = joined(parts)
        order = examples["intensity"].count_nonzero(dim=1).argsort(stable=True)  # to spare padding
        return [self._batch(take(examples, rows)) for rows in order.view(-1, self.recipe.batch)]

    def _batch(self, examples: Table) -> Table:
        target = examples.pop("target")
        inputs = with_bag(trimmed(examples), self.recipe.network.peaks, self.lexicon)
        return inputs | {"target": target}
