"""Estimating from a sample of a file's spectra how often each list holds their compounds.

The ranker weighs a list as if it had a usual coverage. A file may show it to be far better or
worse: a list of the standards that were injected, or of suspects from another study.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import numpy as np

from frigid.arrays import Floats, log_softmax, sigmoid
from frigid.chemistry import transformations
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.libraries.known import Known
from frigid.networks.requests import pause
from frigid.search.known_formulas import likely_formulas
from frigid.search.model import Model
from frigid.search.options import Options
from frigid.search.pipeline import search_formulas
from frigid.spectra.spectrum import Spectrum

_SHIFTS = np.linspace(-5, 5, 101)  # of the log-odds, that are tried
_SPREAD = 1.5  # of those among users' lists; an assumption
_SURE_FORMULA = 0.5
_MISLEADING = 0.1  # the share of spectra that are taken to say nothing of their list


@dataclass(frozen=True)
class Vote:
    """What one spectrum says of one list that has hits for it."""

    key: str
    usual_coverage: float
    probability: float  # that one of the hits is the truth


async def vote(model: Model, spectrum: Spectrum, options: Options) -> list[Vote]:
    """Search briefly under the likeliest formula, unless no list has anything for it."""
    brief = replace(options, preset="fast", rounds=0, samples=None, kept=None, variants=None)
    with suppress(InputError), ExitStack() as scope:
        best, *_ = await likely_formulas(model, spectrum, options)
        model.formulas.require_searchable(best)
        if best.probability < _SURE_FORMULA:
            return []
        if not await _may_have_hits(model.known(options), Formula.parse(best.formula)):
            return []
        (search,) = await search_formulas(model, spectrum, [best], brief, scope)
        candidates = {proposal.smiles: proposal.features for proposal in search.pool}
        if not search.hits:
            return []
        de_novo = model.ranker.de_novo(list(candidates.values()), search.features)
        odds = model.ranker.list_odds(candidates, de_novo, search.hits, search.features)
        # Lists that hold the same compound would share its probability, so each is judged alone.
        return [
            Vote(hits.key, hits.usual_coverage, probability)
            for hits, probability in zip(search.hits, sigmoid(odds).tolist(), strict=True)
            if hits.usual_coverage
        ]
    return []


def coverage_odds(votes: Sequence[Vote]) -> dict[str, float]:
    """For each list, the change of its log-odds that the votes make likeliest, on average."""
    log_posteriors = defaultdict[str, Floats](lambda: -((_SHIFTS / _SPREAD) ** 2) / 2)
    gain = np.expm1(_SHIFTS)
    for one in votes:
        # A change of prior, as in Saerens, Latinne and Decaestecker (2002).
        likelihood = (1 + one.probability * gain) / (1 + one.usual_coverage * gain)
        log_posteriors[one.key] += np.log(_MISLEADING + (1 - _MISLEADING) * likelihood)
    return {
        key: round(float(np.exp(log_softmax(logs)) @ _SHIFTS), 2)
        for key, logs in log_posteriors.items()
    }


async def _may_have_hits(known: Known, formula: Formula) -> bool:
    if any(library.isomers(formula) for library in known.libraries):
        return True
    for parent in known.parents:
        if transformations.fewest_steps(parent.smiles, formula) is not None:
            return True
        await pause()
    return False
