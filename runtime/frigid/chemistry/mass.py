"""Monoisotopic masses, and how near two of them must be to count as one."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from rdkit import Chem

from frigid.arrays import Floats

Mass = TypeVar("Mass", float, Floats)

_TABLE = Chem.GetPeriodicTable()
MASSES = {_TABLE.GetElementSymbol(z): _TABLE.GetMostCommonIsotopeMass(z) for z in range(1, 119)}
ELECTRON_MASS = 0.00054858
CARBON_13_SHIFT = 1.00335484  # Da between a monoisotopic peak and its first isotope peak

TOLERANCE_PPM = 20.0
TOLERANCE_FLOOR_MZ = 200.0  # Below this m/z the tolerance is absolute.


def element_masses(elements: Sequence[str]) -> Floats:
    """Monoisotopic masses in Da. Their product with element counts is a formula's mass."""
    return np.array([MASSES[element] for element in elements])


def charge_mass(charge: int) -> float:
    """What an ion's m/z differs by from the sum of its atoms' masses."""
    return -charge * ELECTRON_MASS


def tolerance(mz: Mass, ppm: float = TOLERANCE_PPM) -> Mass:
    """How far a peak may lie on either side of `mz`, in Da."""
    width: Mass = ppm * 1e-6 * np.maximum(mz, TOLERANCE_FLOOR_MZ)
    return width


def error_ppm(measured: float | Mass, calculated: Mass) -> Mass:
    """Measured less calculated, in parts per million."""
    return (measured / calculated - 1) * 1e6


def shifted(mz: float, ppm: float) -> float:
    """The m/z as an instrument with that error would report it."""
    return mz * (1 + ppm * 1e-6)
