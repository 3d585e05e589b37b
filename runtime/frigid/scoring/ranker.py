"""The ranker: weights for named features, and from them each candidate's probability."""

import math
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from frigid.arrays import Floats, log_softmax
from frigid.bundle import RANKER, Bundle, format1
from frigid.bundle.settings import Settings
from frigid.scoring.features import Features
from frigid.scoring.known import Hits, Kind, KnownWeights, odds_features
from frigid.scoring.weights import Weights, score, weigh


class Ranker(Settings, frozen=True):
    weights: Weights  # of a candidate's features, for its score
    found_odds: Weights  # for the log-odds that the search found the truth; see `search_features`
    known: dict[Kind, KnownWeights]  # for the hits of libraries and parents
    formula_weights: Weights  # of what those say of an inferred formula, for its log-odds
    reading_weights: Weights  # of `search_features`, for the log-odds among searched formulas
    consensus: dict[str, Weights]  # for the probabilities of substructures and classes
    spectra: int  # that it was fitted on. With none, it gives no confidence.
    networks: dict[str, str]  # the checksums of the checkpoints that it is valid for

    @classmethod
    def load(cls, path: Path) -> Self:
        return msgspec.json.decode(path.read_bytes(), type=cls)

    @classmethod
    def uncalibrated(cls) -> Self:
        """Weights near the starter's, for networks that have not been calibrated."""
        return msgspec.json.decode(
            (files(__package__) / "uncalibrated.json").read_bytes(), type=cls
        )

    @classmethod
    def of_format_1(cls, path: Path) -> Self:
        """Read a `calibration.json`. Known compounds, which it lacks, get the usual weights."""
        stored = msgspec.json.decode(path.read_bytes())
        stored["found_odds"] = stored.pop("odds")
        return msgspec.structs.replace(cls.uncalibrated(), **stored)

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return (
            bundle.optional(RANKER, cls.load)
            or bundle.optional(format1.CALIBRATION, cls.of_format_1)
            or cls.uncalibrated()
        )

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    @property
    def is_calibrated(self) -> bool:
        return self.spectra > 0

    def log_probabilities(
        self,
        candidates: Mapping[str, Features],
        hits: Sequence[Hits],
        about_search: Features | None,
        coverage_odds: Mapping[str, float],
    ) -> Floats:
        """Of each candidate, which is keyed by its SMILES, being the truth.

        Each list's hits get a share by their odds, to which the file adds `coverage_odds`.
        The rest is shared as if there were no lists.
        """
        de_novo = self.de_novo(list(candidates.values()), about_search)
        result = dict(zip(candidates, de_novo.tolist(), strict=True))
        all_odds = self.list_odds(candidates, de_novo, hits, about_search)
        all_odds += [coverage_odds.get(found.key, 0) for found in hits]
        for found, odds in zip(hits, all_odds.tolist(), strict=True):
            shares = found.log_shares(candidates, self.known[found.kind].weights)
            for smiles, share in zip(found.members, shares, strict=True):
                result[smiles] = np.logaddexp(result[smiles], odds + share)
        return np.asarray(np.array(list(result.values())) - np.logaddexp.reduce([0, *all_odds]))

    def list_odds(
        self,
        candidates: Mapping[str, Features],
        de_novo: Floats,  # each candidate's log-probability by fit alone
        hits: Sequence[Hits],
        about_search: Features | None,
    ) -> Floats:
        """For each list, the log-odds that the truth is among its hits and not unlisted."""
        unlisted, odds = dict(zip(candidates, de_novo.tolist(), strict=True)), []
        for found in hits:
            known = self.known[found.kind]
            shares = found.log_shares(candidates, known.weights)
            features = odds_features(found, shares, candidates, unlisted)
            odds.append(weigh(features | (about_search or {}), known.odds))
        return np.array(odds)

    def de_novo(self, candidates: Sequence[Features], about_search: Features | None) -> Floats:
        """Log-probabilities by fit alone. Without `about_search`, one of them is the truth."""
        scores, found_odds = score(candidates, self.weights), math.inf
        if about_search is not None:
            found_odds = weigh(search_features(candidates, scores, about_search), self.found_odds)
        return np.asarray(log_softmax(scores) - np.logaddexp(0, -found_odds))


def search_features(
    candidates: Sequence[Features], scores: Floats, about_search: Features
) -> Features:
    """Those of the best candidate and of the search, and `lead`: the log of that one's share."""
    best = candidates[int(scores.argmax())]
    return best | about_search | {"constant": 1, "lead": float(log_softmax(scores).max())}
