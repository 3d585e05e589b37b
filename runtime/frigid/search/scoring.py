"""One score for every candidate, and the chance that the truth is among them."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from rdkit import Chem

from frigid.arrays import Floats, log_softmax
from frigid.chemistry import molecules
from frigid.search.habits import Habits
from frigid.settings import Settings

_SUREST = 1e-3  # No bit is taken to be nearer to 0 or 1 than this.


class Weights(Settings, frozen=True):
    """Of a candidate's features. The defaults are the starter's, rounded."""

    fingerprint: float = 0.07  # MIST's log-odds, summed over its bits
    familiarity: float = 0.11  # of its atom environments
    likelihood: float = 0.31  # the log of how often the denoiser would sample it
    similarity: float = 3.6
    explained: float = 2.6
    listed: float = 4.0  # whether the user's library has it


class Odds(Settings, frozen=True):
    """Weights of what is known of a search, for the log-odds that it found the truth."""

    constant: float = 0.0
    likelihood: float = 0.0  # This and the next three are of its best candidate.
    similarity: float = 0.0
    explained: float = 0.0
    agreement: float = 0.0  # the Tanimoto similarity of its fingerprint to the predicted one
    assigned: float = 0.0  # the log of the share of the intensity that sub-formulas explain


class Calibration(Settings, frozen=True):
    weights: Weights
    odds: Odds
    spectra: int  # that it was fitted on
    networks: dict[str, str]  # the checksums of the checkpoints that it is valid for

    @classmethod
    def load(cls, path: Path) -> Self:
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def log_confidences(self, features: Floats, signs: Callable[[int], Floats]) -> Floats:
        """The candidates have one rival, all that was not found. No library changes that."""
        scores = features @ as_vector(self.weights)
        unaided = features @ as_vector(msgspec.structs.replace(self.weights, listed=0))
        missed = np.logaddexp.reduce(unaided) - signs(int(unaided.argmax())) @ as_vector(self.odds)
        return log_softmax(np.append(scores, missed))[:-1]


def as_vector(weights: Settings) -> Floats:
    return np.array(msgspec.structs.astuple(weights))


def bit_odds(probabilities: Floats) -> Floats:
    p = probabilities.astype(np.float64).clip(_SUREST, 1 - _SUREST)
    return np.asarray(np.log(p / (1 - p)))


def quick_features(found: Sequence[Chem.Mol], odds: Floats, habits: Habits | None) -> Floats:
    """[molecules, 2]: the fingerprint and familiarity of `Weights`, which need no network."""
    each = [molecules.environments(molecule) for molecule in found]
    row = np.repeat(np.arange(len(each)), [len(environments) for environments in each])
    identifiers = np.fromiter(chain.from_iterable(each), np.uint32)
    counts = np.fromiter(chain.from_iterable(map(dict.values, each)), np.int64)
    owner, bit = np.divmod(np.unique(row * len(odds) + identifiers % len(odds)), len(odds))
    familiarity = counts * (habits.familiarity(identifiers) if habits else 0)
    sums = np.bincount(owner, odds[bit], len(each)), np.bincount(row, familiarity, len(each))
    return np.column_stack(sums)
