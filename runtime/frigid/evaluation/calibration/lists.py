"""The lists that a user might have had, made by leaving hits out of one search.

Their shares of the truth set how far a listing is believed before any evidence is seen.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from frigid.arrays import log_softmax
from frigid.evaluation.calibration.observing import Observed
from frigid.scoring.known import COVERAGE, MIDDLE_COVERAGE, SHORT_COVERAGE, Hits, Kind, about_list

_SHORT_SIZES, _MIDDLE_SIZES = (10, 2_000), (2_000, 50_000)
_MIDDLE_SHARE = 0.25  # of a database's isomers that a list of middle size has
# Searches in which a given list holds the truth are weighed up, within this limit, until they make
# its `COVERAGE` of those in which it has hits.
_MOST_BALANCE = 8.0
_PLAUSIBLE = 5  # of the de novo candidates, which stand in for listed isomers if there are none

Scenario = tuple[list[Hits], float]  # and its weight


def balances(observed: Sequence[Observed]) -> dict[Kind, float]:
    """The weight of a search whose given list of each kind holds the truth."""
    factors = {}
    for kind, share in COVERAGE.items():
        lists = ((one, h) for one in observed if one.compound for h in one.hits if h.kind == kind)
        held = [one.is_among(hits) for one, hits in lists if not hits.about.get("has_spectra")]
        factor = share / (1 - share) * held.count(False) / max(held.count(True), 1)
        factors[kind] = min(max(factor, 1), _MOST_BALANCE)
    return factors


def scenarios(
    one: Observed, balance: Mapping[Kind, float], rng: np.random.Generator
) -> Iterator[Scenario]:
    """Each kind of list alone, all together, and smaller lists with and without the truth."""
    spectral = [h for h in one.hits if h.kind == Kind.SPECTRUM or h.about.get("has_spectra")]
    products = [h for h in one.hits if h.kind == Kind.TRANSFORMATION]
    structural = [h for h in one.hits if h not in spectral and h not in products]

    def weight(kind: Kind, lists: Sequence[Hits]) -> float:
        return balance[kind] if any(h.kind == kind and one.is_among(h) for h in lists) else 1

    of_library = weight(Kind.LIBRARY, structural)
    yield structural, of_library
    yield [without_popularity(hits) for hits in structural], of_library / 2
    yield spectral, weight(Kind.SPECTRUM, spectral)
    yield products, weight(Kind.TRANSFORMATION, products)
    if spectral or products:
        yield one.hits, of_library / 2

    wrong = _wrong_isomers(one, structural, rng)
    truth = sorted(one.truths & one.added.keys())[:1]
    several = wrong[: rng.binomial(len(wrong), _MIDDLE_SHARE)]
    for sizes, share, beside_truth, in_its_place in (
        (_SHORT_SIZES, SHORT_COVERAGE, wrong[: rng.integers(2)], wrong[:1]),
        (_MIDDLE_SIZES, MIDDLE_COVERAGE, several, several or wrong[:1]),
    ):
        size = round(float(np.exp(rng.uniform(*np.log(sizes)))))
        if truth:
            yield _list_of([*truth, *beside_truth], size), share
        yield _list_of(in_its_place, size), 1 - share


def without_popularity(hits: Hits) -> Hits:
    members = {smiles: own | {"prominence": 0} for smiles, own in hits.members.items()}
    return Hits(hits.kind, members, hits.about | {"has_popularity": 0})


def plausible(one: Observed) -> list[str]:
    """The simulated de novo candidates that look most like known compounds."""
    simulated = [smiles for smiles, own in one.candidates.items() if "similarity" in own]
    familiar = sorted(simulated or one.candidates, key=lambda s: -one.candidates[s]["familiarity"])
    return familiar[:_PLAUSIBLE]


def _wrong_isomers(one: Observed, listed: Sequence[Hits], rng: np.random.Generator) -> list[str]:
    """In a random order in which the popular come early, as they would on a smaller list."""
    prominence = {
        smiles: own["prominence"]
        for hits in listed
        if hits.kind == Kind.LIBRARY
        for smiles, own in hits.members.items()
        if smiles not in one.truths
    } or dict.fromkeys((smiles for smiles in plausible(one) if smiles not in one.truths), 0.0)
    keys = log_softmax(np.array(list(prominence.values()))) + rng.gumbel(size=len(prominence))
    return [smiles for _, smiles in sorted(zip(-keys, prominence, strict=True))]


def _list_of(isomers: Sequence[str], size: int) -> list[Hits]:
    if not isomers:
        return []
    about = about_list(size, len(isomers), has_popularity=False)
    return [Hits(Kind.LIBRARY, {smiles: {} for smiles in isomers}, about)]
