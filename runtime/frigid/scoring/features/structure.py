"""Features that follow from a candidate's atom environments, and need no network."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from rdkit import Chem

from frigid.arrays import Floats, Ints
from frigid.chemistry import molecules
from frigid.scoring.features import Features
from frigid.scoring.structure_prior import UNSEEN, StructurePrior

_SUREST = 1e-3  # No bit is taken to be nearer to 0 or 1 than this.
_DOUBTED = 0.02


class StructureFeatures:
    """
    - `fingerprint`: MIST's log-odds, summed over the candidate's bits.
    - `agreement`: the Tanimoto similarity of its bits to MIST's probabilities.
    - `familiarity`: how common its atom environments are among known structures, as a logarithm.
    - `unseen`: how many of them hardly any known structure has.
    - `doubted`: how many of its bits MIST all but rules out.
    """

    def __init__(self, fingerprint: Floats, prior: StructurePrior | None) -> None:
        self._probabilities, self._prior = fingerprint.astype(np.float64), prior
        p = self._probabilities.clip(_SUREST, 1 - _SUREST)
        self._log_odds = np.log(p / (1 - p))

    def of_molecules(self, found: Sequence[Chem.Mol]) -> list[Features]:
        each = [molecules.environments(molecule) for molecule in found]
        owner = np.repeat(np.arange(len(each)), [len(counts) for counts in each])
        identifiers = np.fromiter(chain.from_iterable(each), np.uint32)
        counts = np.fromiter(chain.from_iterable(map(dict.values, each)), np.int64)
        columns = self.of_environments(len(each), owner.repeat(counts), identifiers.repeat(counts))
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def of_environments(self, count: int, owner: Ints, identifiers: Ints) -> dict[str, Floats]:
        """A column for each feature, from each Morgan environment of `count` molecules."""
        size = len(self._log_odds)
        pairs = np.sort(owner * size + identifiers % size)
        holder, bit = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], size)
        shared = np.bincount(holder, self._probabilities[bit], count)
        is_doubted = self._probabilities[bit] < _DOUBTED
        either = np.bincount(holder, minlength=count) + self._probabilities.sum() - shared
        # Looking them up is several times quicker in order.
        identifiers, owner = np.divmod(
            np.sort(identifiers.astype(np.int64) * count + owner), count or 1
        )
        familiarity = self._prior.familiarity(identifiers) if self._prior else np.zeros(len(owner))
        return {
            "fingerprint": np.bincount(holder, self._log_odds[bit], count).astype(float),
            "agreement": shared / either,
            "familiarity": np.bincount(owner, familiarity, count).astype(float),
            "unseen": np.bincount(owner, familiarity <= UNSEEN, count).astype(float),
            "doubted": np.bincount(holder, is_doubted, count).astype(float),
        }
