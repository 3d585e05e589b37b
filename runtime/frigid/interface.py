"""The verbs that `Elucidator` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Self, Unpack

from frigid.arrays import Floats
from frigid.errors import InputError
from frigid.execution.calls import Controls, ControlValues, Pending, in_order
from frigid.formats.structures import Listed
from frigid.results import Info, Result, Simulation
from frigid.search.options import MAX_TOP_K, Acquisition, Options, OptionValues
from frigid.search.summary import about_error
from frigid.spectra.conditions import Energy
from frigid.spectra.spectrum import Spectrum, Unreadable, readable

Query = Spectrum | Unreadable
Submit = Callable[[Spectrum, Options, Controls], Pending[Result]]

MAX_CANDIDATES = 10_000
MANY = "many"  # the lane of the `_many` verbs


class Keywords(OptionValues, ControlValues, total=False):
    pass


class Interface(ABC):
    """Each verb has a `_many` form, which takes an iterable and yields the answers in order.

    That form reads ahead, in a thread of its own, and yields each answer as soon as it is ready.
    """

    _ahead: int  # how many queries a `_many` verb has in hand

    def generate(self, spectrum: Query, **options: Unpack[Keywords]) -> Result:
        """Propose structures for a spectrum.

        Args:
            spectrum: Its formula and adduct are inferred if it has none.
            preset: The budget of work: "fast", "standard" (the default), "thorough" or "paper".
            top_k: The most candidates, from 1 to 1000. The default is 10.
            seed: On the CPU, one seed gives one answer. The default is 0.
            ppm: How far an inferred formula may be from the precursor. The default is 15.
            elements: What an inferred formula may hold, such as "CHNOPS".
            polarity: "positive" or "negative", for a spectrum that states no adduct.
            adducts: Those to infer among, such as ["[M+H]+", "[M+Na]+"].
            de_novo: Whether to ignore every library. The default is False.
            parents: Up to 1,000 compounds whose transformation products become candidates, each
                a SMILES, which a name may follow, or a `Listed` structure.
            rounds, samples, kept, variants: In place of the preset's.
            time_limit: Seconds after which the best list so far is returned, marked `partial`.
            cancel: A `threading.Event`, or the like, that stops the work once it is set.
            progress: Is called with the best list so far before each round, in this thread.

        Returns:
            The candidates, best first.

        Raises:
            InputError: The spectrum or an option is wrong, or outside what the bundle covers.
            CancelledError: `cancel` was set, or the model was closed.

        Example:
            >>> model.generate(spectrum, preset="fast", top_k=3).candidates[0].smiles
            'CC(=O)Nc1ccc(O)cc1'
        """
        return self._generate(readable(spectrum), *_split(options)).result()

    def generate_many(
        self, spectra: Iterable[Query], **options: Unpack[Keywords]
    ) -> Iterator[Result]:
        """`generate` for each spectrum. A bad one gives a result with the status `refused`."""
        return self._many(self._generate, spectra, *_split(options))

    def rank(
        self, spectrum: Query, candidates: Iterable[str | Listed], **options: Unpack[Keywords]
    ) -> Result:
        """Order one's own candidate structures by how well they fit a spectrum.

        Args:
            spectrum: As for `generate`.
            candidates: From 1 to 10,000 SMILES, or `Listed` structures with their names.
            options: Those of `generate`, but for `preset`, `seed`, `parents` and the four that
                change a preset. `top_k` is 1000 by default.

        Returns:
            The candidates that fit the formula or the precursor, best first and without a
            confidence. The message counts the others.

        Raises:
            InputError: As for `generate`, or if no candidate fits.
        """
        return self._ranking(candidates)(readable(spectrum), *_for_ranking(options)).result()

    def rank_many(
        self,
        spectra: Iterable[Query],
        candidates: Iterable[str | Listed],
        **options: Unpack[Keywords],
    ) -> Iterator[Result]:
        """`rank` for each spectrum, with the same candidates. A refusal is a result."""
        return self._many(self._ranking(candidates), spectra, *_for_ranking(options))

    def formula(self, spectrum: Query, **options: Unpack[Keywords]) -> Result:
        """Rank the molecular formulas and adducts that fit a spectrum.

        Args:
            spectrum: A formula that it states is not read.
            options: As for `generate`. `top_k` limits the formulas.

        Returns:
            A result with `formulas`, likeliest first, and no candidates.

        Raises:
            InputError: As for `generate`, or if no formula fits.
        """
        return self._formula(readable(spectrum), *_split(options)).result()

    def formula_many(
        self, spectra: Iterable[Query], **options: Unpack[Keywords]
    ) -> Iterator[Result]:
        """`formula` for each spectrum. A refusal is a result."""
        return self._many(self._formula, spectra, *_split(options))

    def fingerprint(self, spectrum: Query, **controls: Unpack[ControlValues]) -> Floats:
        """Predict a spectrum's fingerprint with MIST.

        Args:
            spectrum, time_limit, cancel: As for `generate`.

        Returns:
            The probability of each of the 4096 bits of RDKit's radius-2 Morgan fingerprint.

        Raises:
            InputError: As for `generate`.
        """
        return self._fingerprint(readable(spectrum), Controls(**controls)).result()

    def simulate(
        self,
        smiles: str,
        *,
        adduct: str = Acquisition.adduct,
        collision_energy: Energy = None,
        instrument: str | None = None,
        **controls: Unpack[ControlValues],
    ) -> Simulation:
        """Predict a structure's fragment spectrum with ICEBERG.

        Args:
            smiles: One neutral molecule or, with the adduct "[M]+", a permanent cation.
            adduct: Such as "[M-H]-".
            collision_energy: In eV, or several, or text such as "NCE 30". None gives a mixture.
            instrument: "Orbitrap", "QTOF" or None.
            cancel: As for `generate`.

        Returns:
            Up to 100 peaks by rising m/z, each with its formula and atoms. The base peak is 1.

        Raises:
            InputError: An argument is wrong, or outside what the bundle covers.
        """
        acquisition = Acquisition.of(adduct, collision_energy, instrument)
        return self._simulate(smiles, acquisition, Controls(**controls)).result()

    def simulate_many(
        self,
        smiles: Iterable[str],
        *,
        adduct: str = Acquisition.adduct,
        collision_energy: Energy = None,
        instrument: str | None = None,
        **controls: Unpack[ControlValues],
    ) -> Iterator[Simulation | InputError]:
        """`simulate` for each structure. One that is refused yields its error."""
        acquisition = Acquisition.of(adduct, collision_energy, instrument)
        queued = Controls(**controls, lane=MANY)

        def submit(one: str) -> Pending[Simulation | InputError]:
            return self._simulate(one, acquisition, queued)

        return in_order(submit, smiles, self._ahead, _keep_refusal)

    @abstractmethod
    def info(self) -> Info:
        """The bundle, back end and library in use, and what they cover."""

    @abstractmethod
    def close(self) -> None:
        """Cancel what is running, and free everything. A `with` block does this at its end."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _generate(
        self, spectrum: Spectrum, options: Options, controls: Controls
    ) -> Pending[Result]: ...

    @abstractmethod
    def _rank(
        self, spectrum: Spectrum, options: Options, controls: Controls, candidates: Sequence[Listed]
    ) -> Pending[Result]: ...

    @abstractmethod
    def _formula(
        self, spectrum: Spectrum, options: Options, controls: Controls
    ) -> Pending[Result]: ...

    @abstractmethod
    def _fingerprint(self, spectrum: Spectrum, controls: Controls) -> Pending[Floats]: ...

    @abstractmethod
    def _simulate(
        self, smiles: str, acquisition: Acquisition, controls: Controls
    ) -> Pending[Simulation]: ...

    def _ranking(self, candidates: Iterable[str | Listed]) -> Submit:
        return partial(self._rank, candidates=checked_candidates(candidates))

    def _many(
        self, submit: Submit, spectra: Iterable[Query], options: Options, controls: Controls
    ) -> Iterator[Result]:
        queued = replace(controls, lane=MANY)
        return in_order(
            lambda query: submit(readable(query), options, queued),
            spectra,
            self._ahead,
            about_error,
        )


def checked_candidates(candidates: Iterable[str | Listed]) -> list[Listed]:
    if isinstance(candidates, str):
        raise InputError("candidates is one string: give a list of SMILES")
    given = list(islice(candidates, MAX_CANDIDATES + 1))
    if not 1 <= len(given) <= MAX_CANDIDATES:
        raise InputError(f"give from 1 to {MAX_CANDIDATES} candidates, or use a library")
    # The result is in canonical SMILES, so a bare one is kept as its identifier.
    listed = [Listed(c.strip()) if isinstance(c, str) else c for c in given]
    return [c if c.name or c.identifier else replace(c, identifier=c.smiles) for c in listed]


def _split(keywords: Keywords) -> tuple[Options, Controls]:
    values: dict[str, Any] = dict(keywords)
    controls = {name: values.pop(name) for name in ControlValues.__annotations__ if name in values}
    return Options(**values), Controls(**controls)


def _for_ranking(keywords: Keywords) -> tuple[Options, Controls]:
    options, controls = _split({"top_k": MAX_TOP_K, **keywords})
    if given := options.for_proposing:
        raise InputError(f"rank proposes nothing, so it has no use for {', '.join(given)}")
    return options, controls


def _keep_refusal(error: Exception, _: str) -> InputError:
    if not isinstance(error, InputError):
        raise error
    return error
