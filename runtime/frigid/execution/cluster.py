"""Answering spectra on the workers of a Dask cluster. Each has a scheduler of its own."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar
from uuid import uuid4

import distributed

from frigid.bundle import MANIFEST
from frigid.errors import ServiceError
from frigid.execution.calls import Controls, in_order
from frigid.execution.jobs import Work
from frigid.execution.pool import WorkerPool
from frigid.execution.setup import Setup
from frigid.results import Info, Result
from frigid.search import pipeline
from frigid.search.options import Options
from frigid.search.summary import about_error
from frigid.spectra.spectrum import Spectrum, Unreadable, readable

T = TypeVar("T")

_AHEAD = 2000  # spectra that are submitted and not yet written
_CONNECT_SECONDS = 10
_MOST_LOADED = 2


@dataclass(frozen=True)
class _Wanted:
    """The model that each worker opens. Its paths must hold on every machine."""

    setup: Setup
    threads: int | None
    stamps: tuple[int, ...]  # so that a worker that outlives a run notices changed files


@dataclass(frozen=True)
class _Loaded:
    pool: WorkerPool
    info: Info
    resources: ExitStack


_loading = threading.Lock()
_loaded: dict[_Wanted, _Loaded] = {}  # on a worker, with the last that was used last


class Cluster:
    """Dask itself reruns what a lost worker had in hand."""

    def __init__(self, scheduler: str, setup: Setup, threads: int | None) -> None:
        bundle = setup.bundle and setup.bundle.resolve()
        files = [library.source for library in setup.libraries]
        stamps = tuple(p.stat().st_mtime_ns for p in (bundle and bundle / MANIFEST, *files) if p)
        self._address = scheduler
        self._wanted = _Wanted(replace(setup, bundle=bundle), threads, stamps)
        self._info: Info | None = None
        try:
            self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ServiceError(f"cannot reach a Dask scheduler at {scheduler} ({error})") from None

    def info(self) -> Info:
        """That of the first worker to answer, which all others must match."""
        if self._info is None:
            self._info = self._submit(partial(_describe, self._wanted)).result()
        return self._info

    def generate_many(
        self,
        spectra: Iterable[Spectrum | Unreadable],
        time_limit: float | None = None,
        **options: Any,
    ) -> Iterator[Result]:
        work, controls = (
            partial(pipeline.elucidate, options=Options(**options)),
            Controls(time_limit),
        )

        def submit(query: Spectrum | Unreadable) -> "_Task":
            return self.submit(partial(work, spectrum=readable(query)), controls)

        return in_order(submit, spectra, _AHEAD, about_error)

    def submit(self, work: Work[Any], controls: Controls) -> "_Task":
        return self._submit(partial(_run, self._wanted, self.info(), work, controls))

    def _submit(self, task: partial[Any]) -> "_Task":
        return _Task(self._client.submit(task, key=f"frigid-{uuid4()}"), self._address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()


@dataclass(frozen=True)
class _Task:
    future: Any
    address: str

    def result(self) -> Any:
        try:
            return self.future.result()
        except (CancelledError, OSError) as error:
            raise ServiceError(
                f"lost the Dask scheduler at {self.address} ({error}): run again to resume"
            ) from None

    def cancel(self) -> None:
        self.future.release()


def _describe(wanted: _Wanted) -> Info:
    return _load(wanted).info


def _run(wanted: _Wanted, expected: Info, work: Work[T], controls: Controls) -> T:
    loaded = _load(wanted)
    if differing := [k for k, value in vars(loaded.info).items() if value != vars(expected)[k]]:
        raise ServiceError(f"the workers differ in their {', '.join(differing)}: set them up alike")
    return loaded.pool.submit(work, controls).result()


def _load(wanted: _Wanted) -> _Loaded:
    with _loading:
        if (loaded := _loaded.pop(wanted, None)) is None:
            threads = wanted.threads or distributed.get_worker().state.nthreads
            resources = ExitStack()
            model = resources.enter_context(wanted.setup.open(threads))
            pool = resources.enter_context(closing(WorkerPool(model, threads, None)))
            loaded = _Loaded(pool, model.info(), resources)
        _loaded[wanted] = loaded
        if len(_loaded) > _MOST_LOADED:
            _loaded.pop(next(iter(_loaded))).resources.close()
        return loaded
