"""What the rest of a run says about one of its spectra."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from frigid.chemistry.adducts import Adduct
from frigid.spectra.spectrum import Spectrum, Unreadable


class Relation(StrEnum):
    """What a feature is of the co-eluting one to which it is tied."""

    ADDUCT = "adduct"
    ISOTOPE = "isotope"
    DIMER = "dimer"
    FRAGMENT = "in-source fragment"


@dataclass(frozen=True)
class Calibration:
    """What holds for a whole run. The defaults say that nothing is known."""

    positive_share: float | None = None  # of the ions whose charge is absent or 1+
    precursor_offset_ppm: float = 0.0  # measured less calculated
    fragment_offset_ppm: float = 0.0
    spread_ppm: float | None = None  # of the precursors about their offset


@dataclass(frozen=True)
class RunContext:
    calibration: Calibration = Calibration()
    adduct: Adduct | None = None  # that co-eluting ions point to
    parent: Spectrum | None = None  # the feature of which this one is another ion
    relation: Relation | None = None
    # For lists of known compounds: how much oftener than usual they hold the truth, in log-odds.
    coverage_odds: tuple[tuple[str, float], ...] = ()

    @property
    def related_to(self) -> str:
        return self.parent.id if self.parent else ""


@dataclass(frozen=True, eq=False, init=False)
class SpectrumInRun(Spectrum):
    """A spectrum that carries its context to wherever it is answered."""

    context: RunContext = RunContext()

    def __init__(self, *, context: RunContext, **fields: Any) -> None:
        super().__init__(**fields)
        vars(self)["context"] = context


def in_context(spectrum: Spectrum, context: RunContext) -> SpectrumInRun:
    """The spectrum was checked when it was made, so its fields are shared as they are."""
    placed = object.__new__(SpectrumInRun)
    vars(placed).update(vars(spectrum), context=context)
    return placed


def context_of(query: Spectrum | Unreadable) -> RunContext:
    """The spectrum's context, which is empty if it came alone."""
    return query.context if isinstance(query, SpectrumInRun) else RunContext()
