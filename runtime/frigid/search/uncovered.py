"""Answering from libraries alone, for ions that the networks do not cover."""

import math
from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from frigid.arrays import log_softmax, sigmoid
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.formats.structures import Listed
from frigid.libraries.references import Match, best_matches
from frigid.results import Candidate, FormulaCandidate, Result
from frigid.scoring.known import Kind
from frigid.scoring.weights import weigh
from frigid.search.known_formulas import reference_features, references_by_ion
from frigid.search.model import Model
from frigid.search.options import Options
from frigid.search.proposers.library import offers_of
from frigid.search.summary import Findings, summarise
from frigid.spectra.spectrum import Spectrum


def answer_by_reference(model: Model, spectrum: Spectrum, options: Options) -> Result | None:
    """None unless the best match is good, and of a compound or an ion that cannot be searched."""
    by_ion = references_by_ion(spectrum, options, model.known(options))
    if not any(map(model.formulas.why_not_searchable, by_ion)):
        return None
    good: list[tuple[FormulaCandidate, Match]] = [
        (ion, match)
        for ion, references in by_ion.items()
        for match in best_matches(spectrum, references).values()
        if match.is_good
    ]
    good.sort(key=lambda found: -found[1].similarity)
    if not good or not (cause := model.formulas.why_not_searchable(good[0][0])):
        return None

    (ion, best), probability = good[0], 1.0
    if not spectrum.formula:
        evidence = weigh(reference_features(best), model.ranker.formula_weights)
        probability = float(sigmoid(np.array(math.log(ion.probability) + evidence)))
    formulas = [FormulaCandidate(ion.formula, ion.adduct, probability, ion.error_ppm)]
    candidates = [
        _candidate(rank, its_ion, match.listed, math.log(match.similarity), match)
        for rank, (its_ion, match) in enumerate(good, 1)
    ]
    note = f"only reference spectra were searched, since {cause}"
    return summarise(spectrum, Findings.without_search(formulas, candidates, note), options.top_k)


async def answer_by_formula(
    model: Model, spectrum: Spectrum, formulas: Sequence[FormulaCandidate], options: Options
) -> Result:
    """The formulas, of which the first cannot be searched, and its listed isomers by popularity.

    A spectrum that states its formula is refused if there is no isomer to add to that.
    """
    best = formulas[0]
    offers = await offers_of(
        (listed, {"prominence": prominence})
        for library in model.known(options).libraries
        for listed, prominence in library.isomers(Formula.parse(best.formula))
    )
    if spectrum.formula and not offers:
        model.formulas.require_searchable(best)
    ranked = sorted(offers.values(), key=lambda offer: -offer.features["prominence"])
    prominences = np.array([offer.features["prominence"] for offer in ranked])
    scores = log_softmax(prominences).tolist() if ranked else []
    candidates = [
        _candidate(rank, best, offer.listings[0], score)
        for rank, offer, score in zip(range(1, options.top_k + 1), ranked, scores, strict=False)
    ]
    done = "listed isomers are in order of popularity" if offers else "no structure was searched"
    note = f"{done}, since {model.formulas.why_not_searchable(best)}"
    return summarise(spectrum, Findings.without_search(formulas, candidates, note), options.top_k)


def _candidate(
    rank: int, ion: FormulaCandidate, listed: Listed, score: float, match: Match | None = None
) -> Candidate:
    """It has no confidence, since no other structure competed."""
    molecule = molecules.require_smiles(listed.smiles)
    return Candidate(
        rank,
        Chem.MolToSmiles(molecule),
        molecules.inchikey(molecule),
        ion.formula,
        score,
        source=(Kind.SPECTRUM if match else Kind.LIBRARY).value,
        adduct=ion.adduct,
        name=listed.name,
        identifier=listed.identifier,
        reference=match.shown() if match else None,
    )
