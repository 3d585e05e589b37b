"""Fingerprints that MIST predicts from simulated spectra, with the errors that it really makes."""

from collections.abc import Sequence

import numpy as np
import torch

from frigid.arrays import Ints
from frigid.backends.limits import MAX_BITS
from frigid.networks.denoiser.conditioning import bit_levels
from frigid_training.data.augmentation import vary_simulated
from frigid_training.data.corpus import LengthBucket
from frigid_training.data.noise import strongest_first, unpack
from frigid_training.data.simulated import SimulatedSpectrum
from frigid_training.data.spectra import to_batch
from frigid_training.networks.mist import Mist
from frigid_training.precision import mixed_precision
from frigid_training.recipe import MistRecipe


class PredictedFingerprints:
    def __init__(
        self,
        mist: Mist,
        recipe: MistRecipe,  # for how the spectra are varied
        spectra: Sequence[SimulatedSpectrum],
        thresholds: Sequence[float],
    ) -> None:
        self.mist, self.recipe, self.spectra, self.thresholds = mist, recipe, spectra, thresholds
        self.index = {spectrum.structure.skeleton: i for i, spectrum in enumerate(spectra)}

    @torch.no_grad()
    def apply(
        self, bucket: LengthBucket, rows: Ints, clean_share: float, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Bits and their levels, [rows, bits] each, padded with level 0."""
        ions = [
            vary_simulated(self.spectra, self.index[skeleton], self.recipe, rng)
            for skeleton in bucket.skeletons[rows].tolist()
        ]
        batch = to_batch(ions, self.mist.config.peaks, self.mist.lexicon.numpy())
        with mixed_precision(torch.device("cpu")):
            predicted = self.mist(**batch)
        is_clean = rng.random(len(rows)) < clean_share
        predicted[is_clean] = torch.from_numpy(unpack(bucket.fingerprints[rows[is_clean]])).float()
        probabilities, bits = predicted.topk(MAX_BITS)
        return strongest_first(bits.numpy(), bit_levels(probabilities.numpy(), self.thresholds))
