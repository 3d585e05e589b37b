"""The verbs that `Elucidator` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

from frigid.arrays import Floats
from frigid.batches import answer_or_explain, in_order
from frigid.conditions import Energy
from frigid.errors import InputError
from frigid.options import Acquisition, Options
from frigid.result import Result, Simulation
from frigid.spectrum import Spectrum, Unreadable, readable


class Verbs(ABC):
    _queries_at_once: int

    def generate(
        self,
        spectrum: Spectrum | Unreadable,
        *,
        preset: str = Options.preset,
        top_k: int = Options.top_k,
        seed: int = Options.seed,
    ) -> Result:
        """Propose structures. Raises `InputError` for a spectrum that cannot be answered."""
        return self._generate(readable(spectrum), Options(preset, top_k, seed))

    def generate_many(
        self,
        spectra: Iterable[Spectrum | Unreadable],
        *,
        preset: str = Options.preset,
        top_k: int = Options.top_k,
        seed: int = Options.seed,
    ) -> Iterator[Result]:
        """One result for each spectrum, lazily and in order. A bad one is refused, not raised."""
        answer = partial(self._generate, options=Options(preset, top_k, seed))
        return in_order(partial(answer_or_explain, answer), spectra, self._queries_at_once)

    def fingerprint(self, spectrum: Spectrum | Unreadable) -> Floats:
        """The probability of each of the 4096 bits of the radius-2 Morgan fingerprint."""
        return self._fingerprint(readable(spectrum))

    def simulate(
        self,
        smiles: str,
        *,
        adduct: str = Acquisition.adduct,
        collision_energy: Energy = None,
        instrument: str | None = None,
    ) -> Simulation:
        """The spectrum that ICEBERG predicts. Without an energy, that of a mixture of them."""
        return self._simulate(smiles, Acquisition.of(adduct, collision_energy, instrument))

    def simulate_many(
        self,
        smiles: Iterable[str],
        *,
        adduct: str = Acquisition.adduct,
        collision_energy: Energy = None,
        instrument: str | None = None,
    ) -> Iterator[Simulation | InputError]:
        """Lazily and in order. A structure that is refused yields its error."""
        acquisition = Acquisition.of(adduct, collision_energy, instrument)

        def answer(one: str) -> Simulation | InputError:
            try:
                return self._simulate(one, acquisition)
            except InputError as error:
                return error

        return in_order(answer, smiles, self._queries_at_once)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _generate(self, spectrum: Spectrum, options: Options) -> Result: ...

    @abstractmethod
    def _fingerprint(self, spectrum: Spectrum) -> Floats: ...

    @abstractmethod
    def _simulate(self, smiles: str, acquisition: Acquisition) -> Simulation: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
