"""Which formulas to search, and with how much of the budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from frigid import peaks
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.formats.structures import Listed
from frigid.inference.isotopes import accurate_precursor
from frigid.model import Model
from frigid.options import Options, Preset
from frigid.query import possible_adducts, require_accurate_masses, require_covered, stated_formula
from frigid.result import FormulaCandidate
from frigid.spectrum import Spectrum

_SEARCHED = 3
_LEAST_ODDS = 0.1  # against the likeliest formula, for another to be searched too
_LEAST_PROBABILITY = 1e-3  # of a formula that a user's candidate has


def likely(model: Model, spectrum: Spectrum, options: Options) -> list[FormulaCandidate]:
    """The given formula or the inferred ones, of which the first can be searched."""
    require_accurate_masses(spectrum)
    if spectrum.formula:
        return [_stated(model, spectrum)]
    formulas = model.formulas.infer(spectrum, options)
    try:
        _require_searchable(formulas[0].formula, model)
    except InputError as error:
        raise InputError(f"the likeliest formula {error}") from None
    return formulas


def share(
    budget: Preset, formulas: list[FormulaCandidate], model: Model
) -> list[tuple[FormulaCandidate, Preset]]:
    """By the square roots of their probabilities. The published method has one formula."""
    chosen = formulas[:1]
    for rival in formulas[1 : 1 if budget.published else _SEARCHED]:
        with suppress(InputError):
            _require_searchable(rival.formula, model)
            chosen += [rival] * (rival.probability >= _LEAST_ODDS * formulas[0].probability)
    shares = np.sqrt([formula.probability for formula in chosen])
    return [(f, budget.scaled(s)) for f, s in zip(chosen, shares / shares.sum(), strict=True)]


def of_candidates(
    model: Model, spectrum: Spectrum, candidates: Sequence[Listed], options: Options
) -> tuple[dict[FormulaCandidate, list[Listed]], str]:
    """Those that fit the precursor, by formula and likeliest first, and a note on the others."""
    require_accurate_masses(spectrum)
    isomers, masses, unreadable = _grouped(tuple(candidates))
    if spectrum.formula:
        fitting = [f for f in [_stated(model, spectrum)] if f.formula in isomers]
    else:
        fitting = _by_precursor(model, spectrum, masses, options)
    notes = []
    if unreadable:
        notes.append(
            f"{len(unreadable)} of the candidates cannot be used, such as {unreadable[0][:60]!r}"
        )
    if others := sum(len(isomers[text]) for text in isomers.keys() - {f.formula for f in fitting}):
        notes.append(
            f"{others} of the candidates do not fit the formula, the precursor or the bundle"
        )
    if not fitting:
        raise InputError("; ".join([*notes, "there is none left to rank"]))
    return {formula: isomers[formula.formula] for formula in fitting}, "; ".join(notes)


@lru_cache(maxsize=2)  # One list is mostly ranked for many spectra.
def _grouped(
    candidates: tuple[Listed, ...],
) -> tuple[dict[str, list[Listed]], dict[str, float], list[str]]:
    """The candidates and the mass of each formula, and the labels of those that have none."""
    isomers: dict[str, list[Listed]] = {}
    unreadable = []
    for listing in candidates:
        parent = molecules.neutral_parent(listing.smiles)
        if parent and molecules.parse_smiles(parent[1]):
            isomers.setdefault(parent[0], []).append(replace(listing, smiles=parent[1]))
        else:
            unreadable.append(listing.label)
    return isomers, {text: Formula.parse(text).mass for text in isomers}, unreadable


def _by_precursor(
    model: Model, spectrum: Spectrum, masses: dict[str, float], options: Options
) -> list[FormulaCandidate]:
    precursor, rounding = accurate_precursor(spectrum)
    window = float(peaks.tolerance(np.array(precursor), options.ppm)) + rounding
    adducts, found = possible_adducts(spectrum, model.manifest.peaks.adducts), []
    for text, mass in masses.items():
        for adduct in (a for a in adducts if abs(mass + a.mass - precursor) <= window):
            with suppress(InputError):
                named = {"formula": text, "adduct": adduct.name, "precursor_mz": precursor}
                found.append(_stated(model, spectrum.replace(**named)))
    inferred = {}
    with suppress(InputError):
        inferred = {(f.formula, f.adduct): f for f in model.formulas.infer(spectrum, options)}
    odds = [
        _LEAST_PROBABILITY + getattr(inferred.get((f.formula, f.adduct)), "probability", 0)
        for f in found
    ]
    weighed = [replace(f, probability=p / sum(odds)) for f, p in zip(found, odds, strict=True)]
    return sorted(weighed, key=lambda formula: -formula.probability)


def _stated(model: Model, spectrum: Spectrum) -> FormulaCandidate:
    stated = stated_formula(spectrum, model.manifest.peaks, model.manifest.max_heavy_atoms)
    _require_searchable(stated.formula, model)
    return stated


def _require_searchable(text: str, model: Model) -> None:
    manifest = model.manifest
    elements = [e for e in manifest.peaks.elements if e in manifest.denoiser.elements]
    require_covered(Formula.parse(text), elements, manifest.max_heavy_atoms)
