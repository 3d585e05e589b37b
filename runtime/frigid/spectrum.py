"""The input: a spectrum, checked once when it is made."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frigid.arrays import Floats
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.conditions import Energy, standard_energy, standard_instrument
from frigid.errors import InputError

MAX_PEAKS = 100_000


@dataclass(frozen=True, eq=False, init=False)
class Spectrum:
    """A centroided tandem mass spectrum.

    `formula` is that of the neutral molecule. Without an `adduct`, the one that fits the formula
    and the precursor is taken. `collision_energy` is a number of eV, several, or text such as
    ``NCE 30``. These and the `instrument` are kept in one standard spelling.
    """

    mz: Floats
    intensity: Floats
    precursor_mz: float
    adduct: str | None
    formula: str | None
    id: str
    collision_energy: str | None
    instrument: str | None

    def __init__(
        self,
        mz: ArrayLike,
        intensity: ArrayLike,
        precursor_mz: float,
        adduct: str | None = None,
        formula: str | None = None,
        id: str = "",
        collision_energy: Energy = None,
        instrument: str | None = None,
    ) -> None:
        masses, heights = _column(mz, "m/z"), _column(intensity, "intensity")
        if len(masses) != len(heights):
            raise InputError(
                f"there are {len(masses)} m/z values but {len(heights)} intensities: "
                "give one of each for every peak"
            )
        if not heights.any():
            raise InputError("the spectrum has no peaks: give at least one with an intensity")
        if len(masses) > MAX_PEAKS:
            raise InputError(
                f"the spectrum has {len(masses)} peaks and the limit is {MAX_PEAKS}: centroid it"
            )
        (precursor,) = _column([precursor_mz], "precursor m/z")
        if precursor == 0:
            raise InputError("the precursor m/z is 0: give the m/z of the fragmented ion")
        vars(self).update(
            mz=masses,
            intensity=heights,
            precursor_mz=float(precursor),
            adduct=parse_adduct(adduct).name if adduct else None,
            formula=str(Formula.parse(formula)) if formula else None,
            id=str(id),
            collision_energy=standard_energy(collision_energy),
            instrument=standard_instrument(instrument),
        )


@dataclass(frozen=True)
class Unreadable:
    """A record of a file that could not be made into a spectrum, and why."""

    id: str
    message: str


def readable(spectrum: Spectrum | Unreadable) -> Spectrum:
    if isinstance(spectrum, Unreadable):
        raise InputError(spectrum.message)
    return spectrum


def _column(values: ArrayLike, name: str) -> Floats:
    try:
        column = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the {name} is not numeric: give plain numbers") from None
    if column.ndim != 1:
        raise InputError(f"the {name} has the shape {column.shape}: give a flat list of numbers")
    wrong = column[~np.isfinite(column) | (column < 0)]
    if len(wrong):
        raise InputError(f"found the {name} {wrong[0]}: it must be finite and not negative")
    column.flags.writeable = False
    return column
