"""The verbs that `Elucidator` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

from frigid.arrays import Floats
from frigid.batches import answer_all
from frigid.errors import InputError
from frigid.options import Options
from frigid.result import Result
from frigid.spectrum import Spectrum, Unreadable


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
        return self._generate(_readable(spectrum), Options(preset, top_k, seed))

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
        return answer_all(answer, spectra, self._queries_at_once)

    def fingerprint(self, spectrum: Spectrum | Unreadable) -> Floats:
        """The probability of each of the 4096 bits of the radius-2 Morgan fingerprint."""
        return self._fingerprint(_readable(spectrum))

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _generate(self, spectrum: Spectrum, options: Options) -> Result: ...

    @abstractmethod
    def _fingerprint(self, spectrum: Spectrum) -> Floats: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _readable(spectrum: Spectrum | Unreadable) -> Spectrum:
    if isinstance(spectrum, Unreadable):
        raise InputError(spectrum.message)
    return spectrum
