"""FRIGID for the lab: a tandem mass spectrum in, ranked structures out."""

from frigid.elucidator import Elucidator
from frigid.errors import (
    BackendError,
    BundleError,
    CancelledError,
    FrigidError,
    InputError,
    ServiceError,
)
from frigid.formats import read_spectra
from frigid.formats.structures import Listed
from frigid.result import (
    Candidate,
    ExplainedPeak,
    FormulaCandidate,
    Info,
    Result,
    SimulatedPeak,
    Simulation,
    Status,
)
from frigid.service.client import Client
from frigid.service.tls import Tls
from frigid.spectrum import Spectrum, Unreadable

__all__ = [
    "BackendError",
    "BundleError",
    "CancelledError",
    "Candidate",
    "Client",
    "Elucidator",
    "ExplainedPeak",
    "FormulaCandidate",
    "FrigidError",
    "Info",
    "InputError",
    "Listed",
    "Result",
    "ServiceError",
    "SimulatedPeak",
    "Simulation",
    "Spectrum",
    "Status",
    "Tls",
    "Unreadable",
    "read_spectra",
]
