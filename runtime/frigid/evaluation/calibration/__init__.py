"""Fitting the ranker: the score, the confidence, and what known compounds are worth."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import asdict, replace
from rdkit import Chem

from frigid import bundle
from frigid.arrays import Floats
from frigid.bundle import Bundle
from frigid.chemistry import molecules
from frigid.errors import InputError
from frigid.evaluation.calibration.known import Weighed, fit_formula_weights, fit_known
from frigid.evaluation.calibration.observing import Observed, observe
from frigid.evaluation.calibration.weights import fit_near
from frigid.evaluation.tasks import Trial
from frigid.results import Candidate, Result, Status
from frigid.scoring.ranker import Ranker, search_features
from frigid.scoring.softmax_fit import Choice
from frigid.scoring.weights import Weights, as_matrix, score
from frigid.search.consensus import LEADERS, ConsensusCalibration

_FEWEST_COMPOUNDS, _FEWEST_FOUND = 30, 10


def calibrate(trial: Trial) -> Ranker:
    if trial.options.budget.published:
        raise InputError("the preset paper has no score to calibrate: choose another")
    compounds = len({molecules.skeleton_of(case.truth) for case in trial.cases})
    if compounds < _FEWEST_COMPOUNDS:
        raise InputError(f"there are {compounds} compounds: give at least {_FEWEST_COMPOUNDS}")
    ranker = fit(observe(trial))
    return replace(ranker, spectra=len(trial.cases), networks=networks(trial.model.manifest))


def fit(observed: Sequence[Observed]) -> Ranker:
    """Each compound counts once, however many spectra it has. Decoys count half a search."""
    if (found := len({one.compound for one in observed if one.is_found})) < _FEWEST_FOUND:
        raise InputError(
            f"the true structure was found for {found} compounds, and calibration needs "
            f"{_FEWEST_FOUND}: give more, or fine-tune the bundle first"
        )
    searches = Counter(one.compound for one in observed if one.compound)
    of_decoy = len(searches) / searches.total() / 2
    weighed = [(o, 1 / searches[o.compound] if o.compound else of_decoy) for o in observed]
    ranker = _fit_de_novo(weighed)
    return replace(
        ranker,
        known=fit_known(ranker, weighed),
        formula_weights=fit_formula_weights(ranker.formula_weights, weighed),
        reading_weights=_fit_readings(ranker.reading_weights, weighed),
        consensus=asdict(ConsensusCalibration.fit(_results(ranker, observed))),
        spectra=searches.total(),
    )


def _fit_de_novo(weighed: Weighed) -> Ranker:
    """The score's weights, and then the odds that a search has found the truth."""
    usual, among_candidates = Ranker.uncalibrated(), []
    for one, importance in weighed:
        if one.is_found:
            features = as_matrix(list(one.candidates.values()), list(usual.weights))
            is_true = np.array([smiles in one.truths for smiles in one.candidates])
            among_candidates.append(Choice(features, is_true, importance))
    weights = fit_near(usual.weights, among_candidates)

    found_or_not = []
    for one, importance in weighed:
        candidates = list(one.candidates.values())
        known = search_features(candidates, score(candidates, weights), one.about_search)
        rows: Floats = np.array([[known.get(name, 0), 0] for name in usual.found_odds]).T
        found_or_not.append(Choice(rows, np.array([one.is_found, not one.is_found]), importance))
    return replace(usual, weights=weights, found_odds=fit_near(usual.found_odds, found_or_not))


def _fit_readings(usual: Weights, weighed: Weighed) -> Weights:
    choices = []
    for one, importance in weighed:
        is_right = np.array([(f.formula, f.adduct) == one.ion for f in one.readings])
        if is_right.any():
            features = as_matrix(list(one.readings.values()), list(usual))
            log_priors = np.log([formula.probability for formula in one.readings])
            choices.append(Choice(features, is_right, importance, log_priors))
    return fit_near(usual, choices)


def _results(ranker: Ranker, observed: Sequence[Observed]) -> Iterator[tuple[Result, Chem.Mol]]:
    """The leading candidates of each de novo search under the new ranker, and its truth."""
    for one in observed:
        if not one.compound:
            continue
        scores = ranker.de_novo(list(one.candidates.values()), one.about_search).tolist()
        best = sorted(zip(scores, one.candidates, strict=True), reverse=True)[:LEADERS]
        leaders = tuple(
            Candidate(
                rank,
                smiles,
                molecules.inchikey(molecules.require_smiles(smiles)),
                one.ion[0],
                log_probability,
                float(np.exp(log_probability)),
                similarity=one.cosines.get(smiles),
            )
            for rank, (log_probability, smiles) in enumerate(best, 1)
        )
        yield Result("", Status.OK, candidates=leaders), molecules.require_smiles(one.compound)


def networks(manifest: bundle.Manifest) -> dict[str, str]:
    """The checksums of the checkpoints that a bundle was made of."""
    provenance = manifest.provenance.items()
    return {
        name: str(value) for name, value in provenance if name.endswith((".pt", ".safetensors"))
    }


def write_calibrated(base: Bundle, ranker: Ranker, folder: Path) -> None:
    fields = base.copy_to(folder)
    ranker.save(folder / bundle.RANKER)
    bundle.seal(folder, fields)
