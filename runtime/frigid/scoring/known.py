"""What it is worth that a candidate is a known compound, or derives from one.

The truth is among the hits of one list, or no list accounts for it. A list's `odds` weigh those
two cases by the evidence, and its `weights` share its probability among its hits.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from frigid.arrays import Floats, log_softmax
from frigid.bundle.settings import Settings
from frigid.scoring.features import Features
from frigid.scoring.weights import Weights, score

_WIDEST_LEAD = 12  # in log-odds
_COMPARED = "agreement", "similarity", "explained"
_SHORT_LIST, _LONG_LIST = 1_000, 100_000  # structures


class Kind(StrEnum):
    LIBRARY = "library"  # a library's isomers
    SPECTRUM = "spectrum"  # those of which it has a spectrum
    TRANSFORMATION = "transformation"  # the products of the user's parents
    RELATIVE = "relative"  # a library's compounds of other formulas, after one change


# Assumptions about users' lists: the share of spectra with hits of which one is the truth.
COVERAGE = {Kind.LIBRARY: 0.8, Kind.SPECTRUM: 0.5, Kind.TRANSFORMATION: 0.5}
MIDDLE_COVERAGE, SHORT_COVERAGE = 0.4, 0.08  # of smaller lists of structures


class KnownWeights(Settings, frozen=True):
    weights: Weights  # of a hit's features, for its share among the hits
    odds: Weights  # of `odds_features`, for the log-odds that the truth is among them


@dataclass(frozen=True)
class Hits:
    """The candidates that one list gives, by their SMILES, each with what the list says of it."""

    kind: Kind
    members: Mapping[str, Features]
    about: Features = field(default_factory=dict)  # the list
    library: str = ""  # its name, if it is one

    @property
    def key(self) -> str:
        """Tells the list from the others, in every search."""
        return f"{self.kind} {self.library}"

    @property
    def usual_coverage(self) -> float | None:
        """How often such a list is taken to hold the truth if it has hits, before any evidence."""
        if self.about.get("has_spectra"):
            return None
        if self.kind != Kind.LIBRARY:
            return COVERAGE.get(self.kind)
        shares = COVERAGE[Kind.LIBRARY], MIDDLE_COVERAGE, SHORT_COVERAGE
        return float(np.interp(self.about["short"], (0, 0.5, 1), shares))

    def features(self, candidates: Mapping[str, Features]) -> list[Features]:
        return [candidates[smiles] | own for smiles, own in self.members.items()]

    def log_shares(self, candidates: Mapping[str, Features], weights: Weights) -> Floats:
        return log_softmax(score(self.features(candidates), weights))


def about_list(size: int, isomers: int, has_popularity: bool) -> Features:
    """`short` runs from 0 for a database to 1 for a list of suspects. `isomers` is a logarithm."""
    short = math.log(_LONG_LIST / size) / math.log(_LONG_LIST / _SHORT_LIST)
    return {
        "short": min(max(short, 0), 1),
        "isomers": math.log(isomers),
        "has_popularity": has_popularity,
    }


def odds_features(
    hits: Hits, log_shares: Floats, candidates: Mapping[str, Features], de_novo: Mapping[str, float]
) -> Features:
    """Those of the list and of its best hit, and how that hit compares with the other candidates.

    - `share`: the log of the best hit's share among the hits.
    - `lead`: the log-odds of the hits by their `de_novo` probabilities, as if none were listed.
    - `similarity_lead` and its like: the best hit's feature less that of the best other candidate.
    """
    best = hits.features(candidates)[int(log_shares.argmax())]
    others = [smiles for smiles in candidates if smiles not in hits.members]
    rival = candidates[max(others, key=de_novo.__getitem__)] if others else best
    listed = np.logaddexp.reduce([de_novo[smiles] for smiles in hits.members])
    lead = listed - math.log(max(-math.expm1(listed), math.exp(-_WIDEST_LEAD)))
    lead = max(float(lead), -_WIDEST_LEAD)
    compared = {
        f"{name}_lead": best[name] - rival[name]
        for name in _COMPARED
        if name in best and name in rival
    }
    own = {"constant": 1, "share": float(log_shares.max()), "lead": lead}
    return best | hits.about | compared | own | {"short_lead": hits.about.get("short", 0) * lead}
