"""Ordering proposals, and keeping the best distinct ones."""

from collections.abc import Sequence

import numpy as np

from frigid.arrays import Bools, Floats
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.result import Candidate
from frigid.search.samples import Proposal

Scored = tuple[float, Proposal, str]  # with the adduct that it is proposed as

# Both were chosen on the validation fold.
_FINGERPRINT_WEIGHT = 0.2
_SUREST = 1e-3  # No bit is taken to be nearer to 0 or 1 than this.


def likelihood_scores(proposals: Sequence[Proposal], probabilities: Floats) -> Floats:
    """The log-likelihoods that the denoiser and MIST give each proposal, in one sum."""
    p = probabilities.astype(np.float64).clip(_SUREST, 1 - _SUREST)
    fit = np.where(_fingerprints(proposals), np.log(p), np.log1p(-p)).sum(axis=1)
    return np.asarray(_FINGERPRINT_WEIGHT * fit + [proposal.likelihood for proposal in proposals])


def tanimoto_scores(proposals: Sequence[Proposal], predicted: Bools, formula: Formula) -> Floats:
    """The published order: similarity to the prediction, less one for a wrong formula."""
    is_wrong = np.array([proposal.formula != formula for proposal in proposals])
    return np.asarray(molecules.tanimoto(_fingerprints(proposals), predicted) - is_wrong)


def best_candidates(scored: Sequence[Scored], top_k: int) -> tuple[Candidate, ...]:
    """InChIKeys are slow, so they are made only as far down the list as is needed."""
    best: dict[str, Candidate] = {}
    for score, proposal, adduct in sorted(scored, key=lambda entry: -entry[0]):
        key = molecules.inchikey(proposal.molecule)
        if key and molecules.skeleton(key) not in best:
            best[molecules.skeleton(key)] = Candidate(
                len(best) + 1,
                proposal.smiles,
                key,
                str(proposal.formula),
                float(score),
                adduct=adduct,
            )
        if len(best) == top_k:
            break
    return tuple(best.values())


def _fingerprints(proposals: Sequence[Proposal]) -> Bools:
    rows = [molecules.fingerprint(proposal.molecule) for proposal in proposals]
    return np.array(rows, dtype=bool).reshape(-1, molecules.FINGERPRINT_BITS)
