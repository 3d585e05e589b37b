"""FRIGID for the lab: a tandem mass spectrum in, ranked structures out."""

from frigid.elucidator import Elucidator
from frigid.errors import BundleError, FrigidError, InputError, ServiceError
from frigid.formats import read_spectra
from frigid.result import (
    Candidate,
    ExplainedPeak,
    FormulaCandidate,
    Result,
    SimulatedPeak,
    Simulation,
    Status,
)
from frigid.service.client import Client
from frigid.spectrum import Spectrum, Unreadable

__all__ = [
    "BundleError",
    "Candidate",
    "Client",
    "Elucidator",
    "ExplainedPeak",
    "FormulaCandidate",
    "FrigidError",
    "InputError",
    "Result",
    "ServiceError",
    "SimulatedPeak",
    "Simulation",
    "Spectrum",
    "Status",
    "Unreadable",
    "read_spectra",
]
