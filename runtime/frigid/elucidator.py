"""The runtime in this process."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version

from frigid import pipeline, simulating
from frigid.arrays import Floats
from frigid.bundle import Bundle
from frigid.errors import FrigidError, InputError
from frigid.formats.structures import Listed
from frigid.library import Library
from frigid.model import Model
from frigid.options import Acquisition, Options
from frigid.result import Info, Result, Simulation
from frigid.spectrum import Spectrum
from frigid.verbs import Verbs
from frigid.watch import Watch
from frigid.workers import Workers

_MOST_DEFAULT_THREADS = 8  # Beyond this, Python's share is the limit.


class Elucidator(Verbs):
    """Proposes structures for spectra with one bundle, by default the starter.

    Any number of threads may share one.
    """

    def __init__(
        self,
        bundle: str | os.PathLike[str] | None = None,
        backend: str = "auto",
        *,
        precision: str = "auto",
        threads: int | None = None,
        library: str | os.PathLike[str] | None = None,
    ) -> None:
        self.threads = (
            min(os.cpu_count() or 1, _MOST_DEFAULT_THREADS) if threads is None else threads
        )
        if self.threads < 1:
            raise InputError(f"threads is {threads}: give 1 or more")
        self._queries_at_once = self.threads
        self.bundle = Bundle.open(bundle)
        self.manifest = self.bundle.manifest
        self._calls, self._changed, self._closing = 0, threading.Condition(), threading.Event()
        with ExitStack() as resources:
            workers = resources.enter_context(closing(Workers(self.threads)))
            self._model = Model.load(self.bundle, backend, precision, workers)
            resources.callback(self._model.backend.close)
            self.library = None if library is None else Library(library)
            if self.library:
                resources.callback(self.library.close)
            self._resources = resources.pop_all()
        self.backend, self.precision = self._model.backend.name, self._model.precision

    def close(self) -> None:
        """Cancels the searches that are running, waits for them, and frees everything."""
        with self._changed:
            self._closing.set()
            self._changed.wait_for(lambda: not self._calls)
            self._resources.close()
            vars(self).pop("_model", None)

    def info(self) -> Info:
        manifest = self.manifest
        with self.in_use() as model:
            return Info(
                version("frigid-ms"),
                manifest.label,
                manifest.licence,
                self.backend,
                self.precision,
                manifest.peaks.elements,
                manifest.peaks.adducts,
                manifest.max_heavy_atoms,
                has_simulator=bool(model.iceberg),
                is_calibrated=bool(model.calibration),
                library=self.library.name if self.library else "",
                library_size=self.library.size if self.library else 0,
            )

    def _generate(self, spectrum: Spectrum, options: Options, watch: Watch) -> Result:
        with self.in_use(watch) as model:
            return pipeline.elucidate(model, spectrum, options, watch, self.library)

    def _rank(
        self, spectrum: Spectrum, options: Options, watch: Watch, candidates: Sequence[Listed]
    ) -> Result:
        with self.in_use(watch) as model:
            return pipeline.rank(model, spectrum, candidates, options, watch)

    def _formula(self, spectrum: Spectrum, options: Options, watch: Watch) -> Result:
        with self.in_use(watch) as model:
            return pipeline.infer_formula(model, spectrum, options)

    def _fingerprint(self, spectrum: Spectrum) -> Floats:
        with self.in_use() as model:
            return pipeline.predict_fingerprint(model, spectrum)

    def _simulate(self, smiles: str, acquisition: Acquisition) -> Simulation:
        with self.in_use() as model:
            return simulating.simulate_smiles(model, smiles, acquisition)

    @contextmanager
    def in_use(self, watch: Watch | None = None) -> Iterator[Model]:
        """The networks, which are not freed until the block ends. For the package's own tools."""
        if watch:
            watch.tokens.append(self._closing)
            watch.check()
        with self._changed:
            if self._closing.is_set():
                raise FrigidError("this Elucidator is closed: use it inside its `with` block")
            self._calls += 1
        try:
            yield self._model
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()
