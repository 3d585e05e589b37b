"""Checking that a spectrum is consistent, and within what a model covers."""

from dataclasses import dataclass

from frigid.chemistry.adducts import KNOWN, Adduct, adduct_index, parse_adduct
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.mist.inputs import Ion
from frigid.mist.peaks import PeakSettings, explain
from frigid.spectrum import Spectrum

_PRECURSOR_TOLERANCE = 0.02  # Da
_ROUNDED_TOLERANCE = 0.5  # Da, for two decimals or fewer: a nominal mass or an isolation centre


@dataclass(frozen=True)
class Query:
    formula: Formula
    ion: Ion


def make_query(spectrum: Spectrum, settings: PeakSettings, max_heavy_atoms: int) -> Query:
    """Explain the peaks by sub-formulas, or say why the spectrum cannot be answered."""
    if not spectrum.formula:
        raise InputError("there is no molecular formula: give the neutral molecule's as FORMULA")
    formula = Formula.parse(spectrum.formula)
    if unknown := [element for element in formula.elements if element not in settings.elements]:
        raise InputError(
            f"{formula} holds {', '.join(unknown)}, and this bundle knows only "
            f"{', '.join(settings.elements)}: use one that was trained on such compounds"
        )
    require_size(formula, max_heavy_atoms)
    adduct = _fitting_adduct(spectrum, formula, settings.adducts)
    # Each hypervalent P or S can hold more monovalent atoms than its lowest valence allows.
    if formula.unsaturation % 2 or formula.unsaturation < -2 * formula["P"] - 4 * formula["S"]:
        raise InputError(
            f"no neutral, closed-shell molecule has the formula {formula}: check its hydrogens"
        )
    fragments = explain(spectrum.mz, spectrum.intensity, formula, adduct, settings)
    return Query(formula, Ion(formula.counts(settings.elements), adduct, fragments))


def require_size(formula: Formula, max_heavy_atoms: int) -> None:
    if not 2 <= formula.heavy_atoms <= max_heavy_atoms:
        raise InputError(
            f"{formula} has {formula.heavy_atoms} heavy atoms, and this bundle covers 2 to "
            f"{max_heavy_atoms}: use one that was trained on such compounds"
        )


def require_accurate_masses(spectrum: Spectrum) -> None:
    if (spectrum.mz.round(1) == spectrum.mz).all():
        raise InputError(
            "the peaks are too coarse, with one decimal or none: give a high-resolution spectrum"
        )


def _fitting_adduct(spectrum: Spectrum, formula: Formula, covered: tuple[str, ...]) -> Adduct:
    precursor = spectrum.precursor_mz
    tolerance = _ROUNDED_TOLERANCE if round(precursor, 2) == precursor else _PRECURSOR_TOLERANCE
    allowed = [parse_adduct(name) for name in covered]
    if spectrum.adduct:
        allowed = [allowed[adduct_index(parse_adduct(spectrum.adduct), covered)]]

    def fits(adduct: Adduct) -> bool:
        return abs(formula.mass + adduct.mass - precursor) <= tolerance

    if adduct := next(filter(fits, allowed), None):
        return adduct
    expected = (
        f"as {allowed[0]} has m/z {formula.mass + allowed[0].mass:.4f}"
        if spectrum.adduct
        else f"weighs {formula.mass:.4f} and fits no adduct of this bundle"
    )
    remedy = "check the formula, the adduct and the precursor"
    if other := next(filter(fits, KNOWN), None):
        remedy = f"{other} would fit" + (
            ", so check that the formula is the neutral molecule's and the precursor the ion's"
            if not other.change
            else ""
        )
    raise InputError(f"{formula} {expected}, but the precursor is {precursor:.4f}: {remedy}")
