"""What a caller can choose for each request."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

from frigid.chemistry.adducts import parse_adduct
from frigid.errors import InputError
from frigid.formats.structures import Listed
from frigid.formula.scope import FormulaOptions, FormulaOptionValues
from frigid.libraries.known import Parents
from frigid.spectra.conditions import Energy, standard_energy, standard_instrument

MAX_TOP_K = 1000
_PUBLISHED_COST = 20
_HALF_SATURATED = 300
_FOR_PROPOSING = "preset", "seed", "rounds", "samples", "kept", "variants", "parents"
_LIMITS = {
    "top_k": (1, MAX_TOP_K),
    "seed": (0, 2**63 - 1),
    "rounds": (0, 50),
    "samples": (1, 2048),
    "kept": (0, 32),
    "variants": (1, 16),
}


@dataclass(frozen=True)
class Preset:
    """A budget of work."""

    samples: int  # drawn afresh
    rounds: int  # of refinement, in each of which:
    kept: int  # so many of the best candidates are remasked,
    variants: int  # each in so many ways;
    edited: int = 0  # so many are edited,
    edits: int = 0  # each in at most so many ways,
    admitted: int = 0  # of which the best so many join the pool;
    simulated: int = 0  # and so many more are simulated.
    listed: int = 96  # The most isomers that a library adds, all of them simulated
    randomness: float = 0.3
    focus: float = 1.5  # of masks and edits on doubtful atoms; 0 places them at random
    patience: int | None = None  # So many rounds without a new leader end the search early.
    published: bool = False  # the authors' sampler, repair, blame and ranking in place of ours

    @property
    def work(self) -> int:
        """Roughly, in the cost of one of our samples."""
        if self.published:
            return (
                _PUBLISHED_COST * max(self.samples, self.kept * self.variants) * (1 + self.rounds)
            )
        each = 2 * self.kept * self.variants + self.admitted + 2 * self.simulated
        return self.samples + each * self.rounds

    @property
    def saturation(self) -> float:
        """From 0 towards 1 as `work` grows: each further sample finds less that is new."""
        return self.work / (self.work + _HALF_SATURATED)

    def scaled(self, share: float) -> Self:
        counts = ("samples", "kept", "edited", "admitted", "simulated", "listed")
        changes: dict[str, Any] = {name: math.ceil(getattr(self, name) * share) for name in counts}
        return replace(self, **changes)


PRESETS = {
    "fast": Preset(
        24, 1, kept=0, variants=3, edited=2, edits=120, admitted=10, simulated=5, listed=24
    ),
    "standard": Preset(
        64, 4, kept=3, variants=3, edited=3, edits=250, admitted=20, simulated=10, patience=1
    ),
    "thorough": Preset(
        256, 4, kept=5, variants=3, edited=6, edits=400, admitted=40, simulated=20, listed=256
    ),
    "paper": Preset(128, 0, kept=8, variants=12, randomness=10.0, published=True),
}


@dataclass(frozen=True, kw_only=True)
class Options(FormulaOptions):
    preset: str = "standard"
    top_k: int = 10
    seed: int = 0
    de_novo: bool = False  # Ignores every library.
    parents: Parents | None = None  # SMILES or `Listed` structures may be given.
    # In place of the preset's:
    rounds: int | None = None
    samples: int | None = None
    kept: int | None = None
    variants: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.parents, Parents | None):
            object.__setattr__(self, "parents", Parents(self.parents) or None)
        if self.preset not in PRESETS:
            raise InputError(
                f"there is no preset {self.preset!r}: choose from {', '.join(PRESETS)}"
            )
        for name, value in ({"top_k": self.top_k, "seed": self.seed} | self._changes).items():
            least, most = _LIMITS[name]
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(f"{name} is {value!r}: give a whole number from {least} to {most}")

    @property
    def budget(self) -> Preset:
        """Rounds that the caller asks for are all run."""
        budget = replace(PRESETS[self.preset], **self._changes)
        return budget if self.rounds is None else replace(budget, patience=None)

    @property
    def for_proposing(self) -> list[str]:
        """The names of those that were changed and concern only a search for structures."""
        usual = Options()
        return [name for name in _FOR_PROPOSING if getattr(self, name) != getattr(usual, name)]

    @property
    def _changes(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in ("rounds", "samples", "kept", "variants")}
        return {name: value for name, value in given.items() if value is not None}


class OptionValues(FormulaOptionValues, total=False):
    """`Options` as keyword arguments."""

    preset: str
    top_k: int
    seed: int
    de_novo: bool
    parents: Iterable[str | Listed] | None
    rounds: int | None
    samples: int | None
    kept: int | None
    variants: int | None


@dataclass(frozen=True)
class Acquisition:
    """The measurement to simulate, in standard spelling."""

    adduct: str = "[M+H]+"
    collision_energy: str | None = None
    instrument: str | None = None

    @classmethod
    def of(cls, adduct: str, collision_energy: Energy, instrument: str | None) -> Self:
        """Unlike a file's, a caller's energy or instrument is an error if it means nothing."""
        energy, kind = standard_energy(collision_energy), standard_instrument(instrument)
        if isinstance(collision_energy, str) and collision_energy and not energy:
            raise InputError(
                f"cannot read collision_energy {collision_energy!r}: give 35 or NCE 30"
            )
        if instrument and not kind:
            raise InputError(f"there is no instrument {instrument!r}: give Orbitrap, QTOF or none")
        return cls(parse_adduct(adduct).name, energy, kind)
