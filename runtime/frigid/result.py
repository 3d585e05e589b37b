"""The output: ranked candidates, or the reason for there being none."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    NO_CANDIDATES = "no_candidates"  # The search ran, and found no molecule of the formula.
    REFUSED = "refused"  # The input is at fault, or outside what the bundle covers.
    FAILED = "failed"  # The program is at fault.


@dataclass(frozen=True)
class Candidate:
    """A hypothesis. `score` orders the candidates of one result, and means nothing across them."""

    rank: int
    smiles: str
    inchikey: str
    formula: str
    score: float
    confidence: float | None = None  # None unless the bundle is calibrated
    source: str = "diffusion"


@dataclass(frozen=True)
class Result:
    id: str
    status: Status
    message: str = ""
    formula: str = ""
    adduct: str = ""
    candidates: tuple[Candidate, ...] = ()
    samples: int = 0  # asked of the sampler
    matching_samples: int = 0  # those that were a molecule of the formula
