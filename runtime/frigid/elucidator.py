"""The runtime in this process."""

import os
from concurrent.futures import ThreadPoolExecutor

from frigid import pipeline, simulating
from frigid.arrays import Floats
from frigid.backends import open_backend
from frigid.bundle import Bundle
from frigid.errors import FrigidError, InputError
from frigid.model import Model
from frigid.options import Acquisition, Options
from frigid.result import Result, Simulation
from frigid.spectrum import Spectrum
from frigid.verbs import Verbs

_DEFAULT_THREADS = min(os.cpu_count() or 1, 8)  # Beyond this, Python's share is the limit.


class Elucidator(Verbs):
    """Proposes structures for spectra with one bundle, by default the starter."""

    def __init__(
        self,
        bundle: str | os.PathLike[str] | None = None,
        backend: str = "auto",
        *,
        precision: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.threads = _DEFAULT_THREADS if threads is None else threads
        if self.threads < 1:
            raise InputError(f"threads is {threads}: give 1 or more")
        self._queries_at_once = self.threads
        opened = Bundle.open(bundle)
        self.manifest = opened.manifest
        self._workers = ThreadPoolExecutor(self.threads, "frigid-network")
        self._model: Model | None = Model.load(
            opened, open_backend(backend), precision, self._workers
        )
        self.precision = self._model.precision

    def close(self) -> None:
        self._model = None
        self._workers.shutdown()

    def _generate(self, spectrum: Spectrum, options: Options) -> Result:
        return pipeline.elucidate(self._loaded(), spectrum, options)

    def _formula(self, spectrum: Spectrum, options: Options) -> Result:
        return pipeline.infer_formula(self._loaded(), spectrum, options)

    def _fingerprint(self, spectrum: Spectrum) -> Floats:
        return pipeline.predict_fingerprint(self._loaded(), spectrum)

    def _simulate(self, smiles: str, acquisition: Acquisition) -> Simulation:
        return simulating.simulate_smiles(self._loaded(), smiles, acquisition)

    def _loaded(self) -> Model:
        if self._model is None:
            raise FrigidError("this Elucidator is closed: use it inside its `with` block")
        return self._model
