"""What the structure lists have taught about real molecules."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from frigid.arrays import Array, Floats, Ints, look_up

COMMON = 255  # An environment in this many molecules is no surprise at all.
_LOG_SHARES = np.log((np.arange(COMMON + 1) + 1) / (COMMON + 1))
UNSEEN = _LOG_SHARES[0]  # the familiarity of an environment that the prior does not list


@dataclass(frozen=True)
class StructurePrior:
    """How common each atom environment is, and the common groups that edits may swap in."""

    environments: Ints  # Morgan identifiers, sorted
    molecules: Ints  # that have each, up to COMMON
    group_keys: Ints
    group_smiles: Array  # of bytes

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as archive:
            return cls(**archive)

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @cached_property
    def groups(self) -> dict[int, list[str]]:
        groups = defaultdict(list)
        for key, smiles in zip(self.group_keys.tolist(), self.group_smiles.tolist(), strict=True):
            groups[key].append(smiles.decode())
        return dict(groups)

    def familiarity(self, environments: Ints) -> Floats:
        """0 for a common atom environment, and down to -5.5 for one that was never seen."""
        wanted = environments.astype(self.environments.dtype)
        return np.asarray(_LOG_SHARES[look_up(self.environments, self.molecules, wanted)])
