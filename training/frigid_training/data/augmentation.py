"""Random changes that make one spectrum stand for many, and a simulated one like a measured one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frigid.bundle.settings import PeakSettings
from frigid.networks.mist.inputs import Ion
from frigid.networks.mist.peaks import AssignedPeaks, pool
from frigid_training.data.simulated import SimulatedSpectrum
from frigid_training.data.spectra import Compound, merged
from frigid_training.recipe import MistRecipe

# Standard deviations of the log of an intensity:
_MEASURED_JITTER, _SIMULATED_JITTER = 0.2, 0.6
_SIMULATED_FLOOR = 0.02, 0.15  # the range that the weakest peak to keep is drawn from
_NEIGHBOURHOOD = 30  # Stray peaks come from a spectrum at most this far along the list.


def vary_measured(compound: Compound, recipe: MistRecipe, rng: np.random.Generator) -> Ion:
    """One of the compound's spectra, or some of them pooled."""
    ion = compound.spectra[rng.integers(len(compound.spectra))]
    if rng.random() < recipe.merged_share:
        share = rng.random()
        others = [other for other in compound.like(ion) if rng.random() < share]
        ion = merged([ion, *others], recipe.network.peaks)
    peaks = _thinned(ion.fragments, _MEASURED_JITTER, 0, recipe.peak_dropout, rng)
    return replace(ion, fragments=peaks)


def vary_simulated(
    spectra: Sequence[SimulatedSpectrum], index: int, recipe: MistRecipe, rng: np.random.Generator
) -> Ion:
    """Thin out the many weak peaks of a simulation, and add peaks that it cannot foresee."""
    ion = spectra[index].ion
    peaks = ion.fragments
    if recipe.stray_peaks:
        near = index + int(rng.integers(-_NEIGHBOURHOOD, _NEIGHBOURHOOD + 1))
        other = spectra[near % len(spectra)].ion
        peaks = _with_strays(ion, other, recipe.stray_peaks, recipe.network.peaks, rng)
    weakest = rng.uniform(*_SIMULATED_FLOOR)
    peaks = _thinned(peaks, _SIMULATED_JITTER, weakest, recipe.peak_dropout, rng)
    return replace(ion, fragments=peaks)


def _with_strays(
    ion: Ion, other: Ion, most: float, settings: PeakSettings, rng: np.random.Generator
) -> AssignedPeaks:
    """The ion's peaks and up to a share `most` of those that another molecule could give it."""
    if other.adduct != ion.adduct:
        return ion.fragments
    strays = other.fragments
    is_taken = (strays.counts <= ion.counts).all(axis=1)
    is_taken &= rng.random(len(strays)) < rng.uniform(0, most)
    strays = replace(strays, intensity=strays.intensity / 2).take(np.flatnonzero(is_taken))
    return pool([ion.fragments, strays], settings)


def _thinned(
    peaks: AssignedPeaks, jitter: float, weakest: float, dropout: float, rng: np.random.Generator
) -> AssignedPeaks:
    intensity = peaks.intensity * np.exp(rng.normal(0, jitter, len(peaks)))
    intensity /= intensity.max(initial=1e-9)
    order = np.argsort(-intensity)[: np.count_nonzero(intensity >= weakest)]
    return replace(peaks, intensity=intensity).take(order[rng.random(len(order)) >= dropout])
