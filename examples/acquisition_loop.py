"""Identify spectra while they are being acquired, without ever holding up the instrument."""

import queue
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from frigid import Elucidator, Result, Spectrum, Unreadable, read_spectra

BACKLOG = 100  # Beyond this, scans are skipped and not waited for.


def instrument() -> Iterator[Spectrum | Unreadable]:
    """Stands in for the vendor's interface."""
    for spectrum in read_spectra(Path(__file__).with_name("known-compounds.mgf")):
        time.sleep(0.1)
        yield spectrum


def identify(model: Elucidator, scans: queue.Queue[Spectrum | Unreadable | None]) -> None:
    while (scan := scans.get()) is not None:
        # Unlike `generate`, this turns a bad scan into a result with a status.
        (result,) = model.generate_many([scan], preset="fast", time_limit=2)
        show(result)


def show(result: Result) -> None:
    best = result.candidates[0].smiles if result.candidates else result.message
    print(f"answered {result.id}: {best}")


with Elucidator(threads=1) as model:  # The other cores stay with the instrument.
    scans: queue.Queue[Spectrum | Unreadable | None] = queue.Queue(BACKLOG)
    worker = threading.Thread(target=identify, args=(model, scans))
    worker.start()
    try:
        for scan in instrument():
            try:
                scans.put_nowait(scan)
                print(f"acquired {scan.id}")
            except queue.Full:
                print(f"skipped {scan.id}")
    finally:
        scans.put(None)
        worker.join()
