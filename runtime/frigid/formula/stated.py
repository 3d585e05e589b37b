"""Checking that a spectrum is consistent, and within what a model covers."""

from collections.abc import Sequence
from dataclasses import dataclass

from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import KNOWN, Adduct, adduct_index, bare_ion, parse_adduct
from frigid.chemistry.formula import Formula, is_closed_shell
from frigid.chemistry.mass import CARBON_13_SHIFT, error_ppm
from frigid.errors import InputError, blaming
from frigid.networks.mist.inputs import Ion
from frigid.results import FormulaCandidate
from frigid.spectra.numbers import rounding
from frigid.spectra.spectrum import Spectrum

_PRECURSOR_TOLERANCE = 0.02  # Da
_ROUNDED_TOLERANCE = 0.5  # Da, for two decimals or fewer: a nominal mass or an isolation centre


@dataclass(frozen=True)
class Query:
    formula: Formula
    ion: Ion


def make_query(spectrum: Spectrum, candidate: FormulaCandidate, settings: PeakSettings) -> Query:
    """Explain the peaks by sub-formulas."""
    formula, adduct = Formula.parse(candidate.formula), parse_adduct(candidate.adduct)
    return Query(formula, Ion.of(spectrum.mz, spectrum.intensity, formula, adduct, settings))


@blaming("formula")
def stated_formula(spectrum: Spectrum, settings: PeakSettings) -> FormulaCandidate:
    """The spectrum's own formula with the adduct that fits, or why it cannot be answered."""
    formula = Formula.parse(spectrum.formula or "")
    require_elements(formula, settings.elements)
    adduct = _fitting_adduct(spectrum, formula, settings.adducts)
    _require_closed_shell(formula, adduct, settings.elements)
    error = error_ppm(spectrum.precursor_mz, adduct.mz(formula))
    return FormulaCandidate(str(formula), adduct.name, 1.0, error)


@blaming("adduct")
def covered_adduct(name: str, covered: tuple[str, ...]) -> Adduct:
    """The adduct of that name, which is refused unless it is among the covered ones."""
    return parse_adduct(covered[adduct_index(parse_adduct(name), covered)])


def require_elements(formula: Formula, elements: Sequence[str]) -> None:
    if unknown := [element for element in formula.elements if element not in elements]:
        raise InputError(
            f"{formula} holds {', '.join(unknown)}, and this bundle knows only "
            f"{', '.join(elements)}: use one that was trained on such compounds"
        )


def require_size(formula: Formula, max_heavy_atoms: int) -> None:
    if not 2 <= formula.heavy_atoms <= max_heavy_atoms:
        raise InputError(
            f"{formula} has {formula.heavy_atoms} heavy atoms, and this bundle covers 2 to "
            f"{max_heavy_atoms}: use one that was trained on such compounds"
        )


@blaming("mz")
def require_accurate_masses(spectrum: Spectrum) -> None:
    if (abs(spectrum.mz.round(1) - spectrum.mz) < 4e-5).all():  # with room for float32
        raise InputError(
            "the peaks are too coarse, with one decimal or none: give a high-resolution spectrum"
        )


def _require_closed_shell(formula: Formula, adduct: Adduct, elements: Sequence[str]) -> None:
    counts = formula.counts(elements)
    if adduct.is_cation:
        if not is_closed_shell(counts - bare_ion(1).counts(elements), elements):
            raise InputError(
                f"{formula}+ would be a radical, and [M]+ is for permanent cations: "
                "check its hydrogens and the adduct"
            )
    elif not is_closed_shell(counts, elements):
        raise InputError(
            f"no neutral, closed-shell molecule has the formula {formula}: check its hydrogens"
        )


@blaming("formula, adduct, precursor_mz")
def _fitting_adduct(spectrum: Spectrum, formula: Formula, covered: tuple[str, ...]) -> Adduct:
    precursor = spectrum.precursor_mz
    window = _ROUNDED_TOLERANCE if rounding(precursor) else _PRECURSOR_TOLERANCE
    # Formula and precursor outrank a polarity, which is often a default.
    # A formula that fits as [M]+ is more often a protonated ion's, so a cation must be stated.
    allowed = [adduct for adduct in map(parse_adduct, covered) if not adduct.is_cation]
    if spectrum.adduct:
        allowed = [covered_adduct(spectrum.adduct, covered)]
    for adduct in allowed:
        if abs(adduct.mz(formula) - precursor) <= window:
            return adduct
    expected = (
        f"as {spectrum.adduct} has m/z {allowed[0].mz(formula):.4f}"
        if spectrum.adduct
        else f"weighs {formula.mass:.4f} and fits no adduct of this bundle"
    )
    remedy = _remedy(formula, precursor, window, allowed)
    raise InputError(f"{formula} {expected}, but the precursor is {precursor:.4f}: {remedy}")


def _remedy(formula: Formula, precursor: float, window: float, allowed: Sequence[Adduct]) -> str:
    """What a precursor that does not fit the formula is likeliest to be."""
    remedies = {adduct.mz(formula): f"{adduct} would fit" for adduct in KNOWN}
    remedies[parse_adduct("[M]+").mz(formula)] += (
        ", so state that adduct if this is a permanent cation, or else check that the formula is "
        "the neutral molecule's and the precursor the ion's"
    )
    if not rounding(precursor):
        for adduct in allowed:
            remedies[adduct.mz(formula) + CARBON_13_SHIFT] = (
                f"that is the 13C isotope peak of {adduct}, so give the spectrum of the "
                f"monoisotopic ion, or its m/z of {adduct.mz(formula):.4f}"
            )
    nearest = min(remedies, key=lambda mz: abs(mz - precursor))
    if abs(nearest - precursor) <= window:
        return remedies[nearest]
    return "check the formula, the adduct and the precursor"
