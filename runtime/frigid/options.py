"""What a caller can choose for each request."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self, TypedDict

from frigid.chemistry.adducts import parse_adduct
from frigid.conditions import Energy, standard_energy, standard_instrument
from frigid.errors import InputError

MAX_TOP_K = 1000
MAX_PPM = 50


@dataclass(frozen=True)
class Preset:
    samples: int
    randomness: float
    published: bool = False  # the authors' sampler, repair and ranking in place of ours


PRESETS = {
    "fast": Preset(samples=64, randomness=0.3),
    "standard": Preset(samples=256, randomness=0.3),
    "thorough": Preset(samples=1024, randomness=0.3),
    "paper": Preset(samples=128, randomness=10.0, published=True),
}


@dataclass(frozen=True)
class Options:
    preset: str = "standard"
    top_k: int = 10
    seed: int = 0
    ppm: float = 15.0  # how far an inferred formula may be from the precursor
    elements: str | None = None  # that it may hold, such as "CHNOPS"; by default the bundle's

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(
                f"there is no preset {self.preset!r}: choose from {', '.join(PRESETS)}"
            )
        for name, value, least, most in (
            ("top_k", self.top_k, 1, MAX_TOP_K),
            ("seed", self.seed, 0, 2**63 - 1),
        ):
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(f"{name} is {value!r}: give a whole number from {least} to {most}")
        if not (isinstance(self.ppm, Real) and 0 < self.ppm <= MAX_PPM):
            raise InputError(f"ppm is {self.ppm!r}: give a number above 0 and up to {MAX_PPM}")


class OptionValues(TypedDict, total=False):
    """`Options` as keyword arguments."""

    preset: str
    top_k: int
    seed: int
    ppm: float
    elements: str | None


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
