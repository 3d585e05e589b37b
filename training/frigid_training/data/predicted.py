"""MIST's predictions for the denoiser to learn from, with the errors that it really makes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from frigid_training.data.augmentation import MeasuredSpectra, SimulatedSpectra
from frigid_training.data.peak_tables import trimmed, with_bag
from frigid_training.data.tables import Table
from frigid_training.networks.mist import Mist
from frigid_training.precision import mixed_precision


@dataclass(frozen=True)
class Predictions:
    mist: Mist  # on the training device
    spectra: MeasuredSpectra | SimulatedSpectra

    @torch.no_grad()
    def of(self, index: Tensor) -> tuple[Table, Tensor]:
        """A spectrum of each molecule, and the probability of each bit that follows from it."""
        spectra = trimmed(self.spectra.varied(index))
        inputs = with_bag(spectra, self.mist.config.peaks, self.mist.lexicon)
        with mixed_precision(index.device):
            return spectra, self.mist(**inputs)
