"""Weighing a spectrum's formulas by the known compounds that have them."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from frigid.arrays import Floats, log_softmax
from frigid.chemistry import transformations
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.chemistry.mass import error_ppm
from frigid.libraries.known import Known
from frigid.libraries.references import Match, Reference, best_matches
from frigid.networks.requests import is_late, pause
from frigid.results import FormulaCandidate
from frigid.scoring.features import Features
from frigid.scoring.weights import weigh
from frigid.search.model import Model
from frigid.search.options import Options
from frigid.spectra.spectrum import Spectrum

_LOOKED_UP = 10  # of the likeliest formulas
_LEAST_PROBABILITY = 1e-3  # that inference is taken to leave to a formula with a reference spectrum
_FEW_STEPS = 2


@dataclass(frozen=True)
class FormulaEvidence:
    formulas: list[FormulaCandidate]
    features: list[Features]  # of each, and then of the truth being another formula

    @property
    def log_priors(self) -> Floats:
        inferred = [formula.probability for formula in self.formulas]
        return np.log([*inferred, max(1 - sum(inferred), _LEAST_PROBABILITY)])


async def likely_formulas(
    model: Model, spectrum: Spectrum, options: Options
) -> list[FormulaCandidate]:
    """The stated formula, or the inferred ones as the libraries weigh them, likeliest first."""
    known = model.known(options)
    if spectrum.formula or not (known.libraries or known.parents):
        return await model.formulas.likely(spectrum, options)
    evidence = await gather(model, spectrum, options, known)
    scores = [weigh(features, model.ranker.formula_weights) for features in evidence.features]
    probabilities = np.exp(log_softmax(evidence.log_priors + scores)).tolist()
    weighed = [
        replace(formula, probability=probability)
        for formula, probability in zip(evidence.formulas, probabilities, strict=False)
    ]
    return sorted(weighed, key=lambda formula: -formula.probability)


async def gather(
    model: Model, spectrum: Spectrum, options: Options, known: Known
) -> FormulaEvidence:
    """The inferred formulas and those of the reference spectra at the precursor, with features."""
    formulas = {(f.formula, f.adduct): f for f in await model.formulas.infer(spectrum, options)}
    features = {
        ion: await _listed(Formula.parse(ion[0]), known) for ion in list(formulas)[:_LOOKED_UP]
    }
    # Being listed tells formulas apart. It must not make noise or a cluster look like a compound.
    of_none = next(iter(features.values()))
    for formula, references in references_by_ion(spectrum, options, known).items():
        ion = formula.formula, formula.adduct
        if ion not in formulas or formulas[ion].probability < formula.probability:
            formulas[ion] = formula
        best = max(best_matches(spectrum, references).values(), key=lambda match: match.similarity)
        features[ion] = await _listed(Formula.parse(ion[0]), known) | reference_features(best)
    described = [features.get(ion, {}) for ion in formulas]
    return FormulaEvidence(list(formulas.values()), [*described, of_none])


def references_by_ion(
    spectrum: Spectrum, options: Options, known: Known
) -> dict[FormulaCandidate, list[Reference]]:
    """The reference spectra at the precursor, by their formula and adduct."""
    references: dict[FormulaCandidate, list[Reference]] = defaultdict(list)
    for one in known.references(spectrum.precursor_mz, options.ppm):
        if _is_allowed(one, spectrum, options):
            error = error_ppm(spectrum.precursor_mz, one.precursor_mz)
            ion = FormulaCandidate(one.formula, one.adduct, _LEAST_PROBABILITY, error)
            references[ion].append(one)
    return references


def reference_features(match: Match) -> Features:
    return match.features | {"is_listed": 1, "has_reference": 1}


async def _listed(formula: Formula, known: Known) -> Features:
    """Whether a library has it, its best `prominence`, and whether a parent is near."""
    prominences = [p for library in known.libraries for _, p in library.isomers(formula)]
    is_product = False
    await pause()
    for parent in known.parents:
        if is_product or await is_late():
            break
        is_product = transformations.fewest_steps(parent.smiles, formula, _FEW_STEPS) is not None
        await pause()
    return {
        "is_listed": bool(prominences),
        "prominence": max(prominences, default=0),
        "is_product": is_product,
    }


def _is_allowed(reference: Reference, spectrum: Spectrum, options: Options) -> bool:
    """A positive charge rules nothing out, since files state it by default."""
    adducts = [spectrum.adduct] if spectrum.adduct else options.adduct_names
    charge = None if spectrum.adduct else options.charge or min(spectrum.charge or 0, 0)
    elements = Formula.parse(reference.formula).elements
    return (
        (not adducts or reference.adduct in adducts)
        and (not charge or parse_adduct(reference.adduct).charge == charge)
        and (not options.elements or set(elements) <= options.element_symbols)
        and (not spectrum.formula_choices or reference.formula in spectrum.formula_choices)
        and spectrum.formula in (None, reference.formula)
    )
