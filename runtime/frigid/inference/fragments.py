"""How well a formula's sub-formulas explain the peaks."""

import numpy as np

from frigid import peaks
from frigid.arrays import Floats, Ints
from frigid.chemistry.adducts import Adduct, bare_ion
from frigid.chemistry.formula import Formula
from frigid.mist.inputs import are_familiar
from frigid.mist.peaks import PeakSettings, assign
from frigid.spectrum import Spectrum

_MOST_PEAKS = 40
_SHARPNESS = np.array([[0.0], [3.0], [8.0]])  # how many widths of a bell fill the tolerance


def telling_peaks(spectrum: Spectrum) -> tuple[Floats, Floats]:
    """The precursor is left out, since every formula explains it."""
    return peaks.strongest(
        spectrum.mz, spectrum.intensity, spectrum.precursor_mz - 0.6, _MOST_PEAKS
    )


def fragment_features(
    mz: Floats, height: Floats, counts: Ints, adduct: Adduct, settings: PeakSettings, lexicon: Ints
) -> Floats:
    """Several kinds of fit, each summed in three ways, and the chance of fitting by luck."""
    formula = Formula.of_counts(counts, settings.elements)
    found, _, error = assign(mz, formula, adduct, settings)
    error = (error / peaks.tolerance(mz, settings.tolerance_ppm)).clip(-1, 1)
    is_explained = abs(error) < 1
    # An instrument that is out of calibration is off by much the same at every peak.
    drift = np.sort(error[is_explained])[is_explained.sum() // 2] if is_explained.any() else 0
    bells = np.exp(-(np.vstack([_SHARPNESS * error, _SHARPNESS[-1] * (error - drift)]) ** 2))
    familiar = are_familiar(found, counts, adduct, lexicon)
    fits = np.vstack([bells, familiar, familiar.any(axis=0)]) * is_explained
    share = fits @ height / max(height.sum(), 1)
    luck = np.log1p(counts).sum() + np.log(1 + (adduct != bare_ion(adduct.charge)))
    return np.array([*fits @ np.sqrt(height), *share, *np.log(1.05 - share), luck])
