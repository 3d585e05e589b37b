"""Letting the fit of their structures move the probabilities of the formulas that were searched.

A cation and a protonated molecule, or a water loss and a smaller compound, can have the same
fragment formulas. Only their structures and simulated spectra tell them apart.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frigid.arrays import log_softmax
from frigid.results import FormulaCandidate
from frigid.scoring.features import Features
from frigid.scoring.ranker import search_features
from frigid.scoring.weights import score
from frigid.search.state import Search


def moved_by_fit(searches: Sequence[Search]) -> dict[FormulaCandidate, FormulaCandidate]:
    """Each search's formula, before and after. Together they keep the probability that they had."""
    moved = {search.hypothesis: search.hypothesis for search in searches}
    compared = [search for search in searches if search.pool and search.has_confidence]
    if len(compared) < 2:
        return moved
    priors = np.array([search.hypothesis.probability for search in compared])
    fits = score(list(map(fit_features, compared)), compared[0].model.ranker.reading_weights)
    probabilities = priors.sum() * np.exp(log_softmax(np.log(priors) + fits))
    for search, probability in zip(compared, probabilities.tolist(), strict=True):
        moved[search.hypothesis] = replace(search.hypothesis, probability=probability)
    return moved


def fit_features(search: Search) -> Features:
    candidates = [proposal.features for proposal in search.pool]
    scores = score(candidates, search.model.ranker.weights)
    return search_features(candidates, scores, search.features)
