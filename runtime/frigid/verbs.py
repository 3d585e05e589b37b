"""The verbs that `Elucidator` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self, Unpack

from frigid.arrays import Floats
from frigid.batches import answer_or_explain, in_order
from frigid.conditions import Energy
from frigid.errors import InputError
from frigid.options import Acquisition, Options, OptionValues
from frigid.result import Result, Simulation
from frigid.spectrum import Spectrum, Unreadable, readable

Spectra = Iterable[Spectrum | Unreadable]


class Verbs(ABC):
    _queries_at_once: int

    def generate(self, spectrum: Spectrum | Unreadable, **options: Unpack[OptionValues]) -> Result:
        """Propose structures. Raises `InputError` for a spectrum that cannot be answered."""
        return self._generate(readable(spectrum), Options(**options))

    def generate_many(self, spectra: Spectra, **options: Unpack[OptionValues]) -> Iterator[Result]:
        """One result for each spectrum, lazily and in order. A bad one is refused, not raised."""
        return self._many(partial(self._generate, options=Options(**options)), spectra)

    def formula(self, spectrum: Spectrum | Unreadable, **options: Unpack[OptionValues]) -> Result:
        """Rank formulas and adducts, in `Result.formulas`. The spectrum's own formula is unread."""
        return self._formula(readable(spectrum), Options(**options))

    def formula_many(self, spectra: Spectra, **options: Unpack[OptionValues]) -> Iterator[Result]:
        return self._many(partial(self._formula, options=Options(**options)), spectra)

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
    def _formula(self, spectrum: Spectrum, options: Options) -> Result: ...

    @abstractmethod
    def _fingerprint(self, spectrum: Spectrum) -> Floats: ...

    @abstractmethod
    def _simulate(self, smiles: str, acquisition: Acquisition) -> Simulation: ...

    def _many(self, answer: Callable[[Spectrum], Result], spectra: Spectra) -> Iterator[Result]:
        return in_order(partial(answer_or_explain, answer), spectra, self._queries_at_once)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
