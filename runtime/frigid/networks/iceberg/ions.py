"""The ions that fragments can give, and their intensities from the network's outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frigid.arrays import Floats, Ints, sigmoid
from frigid.bundle.settings import IcebergSettings
from frigid.chemistry.adducts import Adduct
from frigid.chemistry.mass import MASSES, charge_mass
from frigid.networks.iceberg.fragments import Fragments
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.iceberg.settings import IONS, MAX_SHIFT, SHIFTS
from frigid.spectra import peaks

SAME_FORMULA_PPM = 1e-4
_HIGHEST_MZ = 1500.0
SHIFT = np.tile(np.arange(-MAX_SHIFT, MAX_SHIFT + 1), 2)  # the hydrogens that each kind gains
HAS_ADDUCT = np.arange(IONS) < SHIFTS


def added_masses(adduct: Adduct) -> Floats:
    """[IONS]: each kind of ion's m/z, less the mass of its fragment."""
    carrier = np.where(HAS_ADDUCT, adduct.mass, charge_mass(adduct.charge))
    return np.asarray(SHIFT * MASSES["H"] + carrier)


@dataclass(frozen=True)
class Ions:
    """Fragments that have gained or lost hydrogens, with the adduct or a bare charge."""

    fragment: Ints
    kind: Ints  # below IONS
    mz: Floats

    @classmethod
    def of(
        cls,
        molecule: MoleculeGraph,
        fragments: Fragments,
        adduct: Adduct,
        settings: IcebergSettings,
    ) -> Self:
        hydrogens = fragments.atoms @ molecule.counts[:, settings.elements.index("H")]
        broken = fragments.broken[:, None]
        is_allowed = (abs(SHIFT) <= broken) & (hydrogens[:, None] >= -SHIFT)
        fragment, kind = np.nonzero(is_allowed)
        masses = fragments.atoms @ molecule.masses
        return cls(fragment, kind, masses[fragment] + added_masses(adduct)[kind])

    def take(self, index: Ints) -> "Ions":
        return Ions(self.fragment[index], self.kind[index], self.mz[index])

    @property
    def shift(self) -> Ints:
        return SHIFT[self.kind]

    @property
    def has_adduct(self) -> Ints:
        return HAS_ADDUCT[self.kind].astype(np.int64)

    def bins(self, settings: IcebergSettings) -> Ints:
        """Consecutive numbers for the ions. Those that compete for one peak share a number."""
        if settings.bins is None:
            return peaks.group(self.mz, SAME_FORMULA_PPM)
        edge = np.ceil(self.mz / _HIGHEST_MZ * (settings.bins - 1)).clip(0, settings.bins - 1)
        return np.unique(edge, return_inverse=True)[1]

    def intensities(self, values: Floats, attention: Floats, settings: IcebergSettings) -> Floats:
        """Each ion's intensity on the square-root scale, from the outputs [fragments, IONS]."""
        bins = self.bins(settings)
        values, attention = (x[self.fragment, self.kind].astype(float) for x in (values, attention))
        top = np.full(bins.max() + 1, -np.inf)
        np.maximum.at(top, bins, attention)
        share = np.exp(attention - top[bins])
        share /= np.bincount(bins, share)[bins]
        return np.asarray(share * sigmoid(np.bincount(bins, share * values))[bins])
