"""What a back end provides."""

from collections.abc import Mapping
from typing import Protocol

from frigid.arrays import Array
from frigid.bundle import Bundle

MOST_SEQUENCES = 128  # in one run of the denoiser
MOST_MOLECULES = 8  # in one run of ICEBERG


class Graph(Protocol):
    """Safe to run from several threads at once."""

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]: ...

    def bind(self, constants: Mapping[str, Array]) -> "Graph":
        """The graph with some inputs fixed, so that they can stay on the device between runs."""


class Backend(Protocol):
    name: str
    slots_per_run: int  # how many token positions one run of the denoiser should compute
    fewest_per_run: int  # sequences that are worth a run of their own
    molecules_per_run: int  # how many spectra one run of ICEBERG should simulate

    def precisions(self, bundle: Bundle) -> list[str]:
        """Those that it offers, fastest first."""

    def load(self, bundle: Bundle, name: str, precision: str) -> Graph: ...

    def close(self) -> None: ...
