from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Spectrum(_message.Message):
    __slots__ = ("mz", "intensity", "precursor_mz", "adduct", "formula", "id", "collision_energy", "instrument", "charge", "retention_time", "ms1")
    MZ_FIELD_NUMBER: _ClassVar[int]
    INTENSITY_FIELD_NUMBER: _ClassVar[int]
    PRECURSOR_MZ_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    COLLISION_ENERGY_FIELD_NUMBER: _ClassVar[int]
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    CHARGE_FIELD_NUMBER: _ClassVar[int]
    RETENTION_TIME_FIELD_NUMBER: _ClassVar[int]
    MS1_FIELD_NUMBER: _ClassVar[int]
    mz: _containers.RepeatedScalarFieldContainer[float]
    intensity: _containers.RepeatedScalarFieldContainer[float]
    precursor_mz: float
    adduct: str
    formula: str
    id: str
    collision_energy: str
    instrument: str
    charge: int
    retention_time: float
    ms1: _containers.RepeatedCompositeFieldContainer[Peak]
    def __init__(self, mz: _Optional[_Iterable[float]] = ..., intensity: _Optional[_Iterable[float]] = ..., precursor_mz: _Optional[float] = ..., adduct: _Optional[str] = ..., formula: _Optional[str] = ..., id: _Optional[str] = ..., collision_energy: _Optional[str] = ..., instrument: _Optional[str] = ..., charge: _Optional[int] = ..., retention_time: _Optional[float] = ..., ms1: _Optional[_Iterable[_Union[Peak, _Mapping]]] = ...) -> None: ...

class Peak(_message.Message):
    __slots__ = ("mz", "intensity")
    MZ_FIELD_NUMBER: _ClassVar[int]
    INTENSITY_FIELD_NUMBER: _ClassVar[int]
    mz: float
    intensity: float
    def __init__(self, mz: _Optional[float] = ..., intensity: _Optional[float] = ...) -> None: ...

class GenerateRequest(_message.Message):
    __slots__ = ("spectrum", "preset", "top_k", "seed", "ppm", "elements")
    SPECTRUM_FIELD_NUMBER: _ClassVar[int]
    PRESET_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    PPM_FIELD_NUMBER: _ClassVar[int]
    ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    spectrum: Spectrum
    preset: str
    top_k: int
    seed: int
    ppm: float
    elements: str
    def __init__(self, spectrum: _Optional[_Union[Spectrum, _Mapping]] = ..., preset: _Optional[str] = ..., top_k: _Optional[int] = ..., seed: _Optional[int] = ..., ppm: _Optional[float] = ..., elements: _Optional[str] = ...) -> None: ...

class Candidate(_message.Message):
    __slots__ = ("rank", "smiles", "inchikey", "formula", "score", "confidence", "source", "similarity", "peaks", "adduct")
    RANK_FIELD_NUMBER: _ClassVar[int]
    SMILES_FIELD_NUMBER: _ClassVar[int]
    INCHIKEY_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    rank: int
    smiles: str
    inchikey: str
    formula: str
    score: float
    confidence: float
    source: str
    similarity: float
    peaks: _containers.RepeatedCompositeFieldContainer[ExplainedPeak]
    adduct: str
    def __init__(self, rank: _Optional[int] = ..., smiles: _Optional[str] = ..., inchikey: _Optional[str] = ..., formula: _Optional[str] = ..., score: _Optional[float] = ..., confidence: _Optional[float] = ..., source: _Optional[str] = ..., similarity: _Optional[float] = ..., peaks: _Optional[_Iterable[_Union[ExplainedPeak, _Mapping]]] = ..., adduct: _Optional[str] = ...) -> None: ...

class FormulaCandidate(_message.Message):
    __slots__ = ("formula", "adduct", "probability", "error_ppm")
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    ERROR_PPM_FIELD_NUMBER: _ClassVar[int]
    formula: str
    adduct: str
    probability: float
    error_ppm: float
    def __init__(self, formula: _Optional[str] = ..., adduct: _Optional[str] = ..., probability: _Optional[float] = ..., error_ppm: _Optional[float] = ...) -> None: ...

class ExplainedPeak(_message.Message):
    __slots__ = ("mz", "formula", "atoms", "error_ppm")
    MZ_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ATOMS_FIELD_NUMBER: _ClassVar[int]
    ERROR_PPM_FIELD_NUMBER: _ClassVar[int]
    mz: float
    formula: str
    atoms: _containers.RepeatedScalarFieldContainer[int]
    error_ppm: float
    def __init__(self, mz: _Optional[float] = ..., formula: _Optional[str] = ..., atoms: _Optional[_Iterable[int]] = ..., error_ppm: _Optional[float] = ...) -> None: ...

class GenerateResponse(_message.Message):
    __slots__ = ("id", "status", "message", "formula", "adduct", "candidates", "samples", "matching_samples", "formulas", "retention_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    MATCHING_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    FORMULAS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    status: str
    message: str
    formula: str
    adduct: str
    candidates: _containers.RepeatedCompositeFieldContainer[Candidate]
    samples: int
    matching_samples: int
    formulas: _containers.RepeatedCompositeFieldContainer[FormulaCandidate]
    retention_time: float
    def __init__(self, id: _Optional[str] = ..., status: _Optional[str] = ..., message: _Optional[str] = ..., formula: _Optional[str] = ..., adduct: _Optional[str] = ..., candidates: _Optional[_Iterable[_Union[Candidate, _Mapping]]] = ..., samples: _Optional[int] = ..., matching_samples: _Optional[int] = ..., formulas: _Optional[_Iterable[_Union[FormulaCandidate, _Mapping]]] = ..., retention_time: _Optional[float] = ...) -> None: ...

class FingerprintRequest(_message.Message):
    __slots__ = ("spectrum",)
    SPECTRUM_FIELD_NUMBER: _ClassVar[int]
    spectrum: Spectrum
    def __init__(self, spectrum: _Optional[_Union[Spectrum, _Mapping]] = ...) -> None: ...

class FingerprintResponse(_message.Message):
    __slots__ = ("probabilities",)
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, probabilities: _Optional[_Iterable[float]] = ...) -> None: ...

class SimulateRequest(_message.Message):
    __slots__ = ("smiles", "adduct", "collision_energy", "instrument")
    SMILES_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    COLLISION_ENERGY_FIELD_NUMBER: _ClassVar[int]
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    smiles: str
    adduct: str
    collision_energy: str
    instrument: str
    def __init__(self, smiles: _Optional[str] = ..., adduct: _Optional[str] = ..., collision_energy: _Optional[str] = ..., instrument: _Optional[str] = ...) -> None: ...

class SimulatedPeak(_message.Message):
    __slots__ = ("mz", "intensity", "formula", "atoms")
    MZ_FIELD_NUMBER: _ClassVar[int]
    INTENSITY_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ATOMS_FIELD_NUMBER: _ClassVar[int]
    mz: float
    intensity: float
    formula: str
    atoms: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, mz: _Optional[float] = ..., intensity: _Optional[float] = ..., formula: _Optional[str] = ..., atoms: _Optional[_Iterable[int]] = ...) -> None: ...

class SimulateResponse(_message.Message):
    __slots__ = ("smiles", "formula", "adduct", "precursor_mz", "peaks", "collision_energy", "instrument")
    SMILES_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ADDUCT_FIELD_NUMBER: _ClassVar[int]
    PRECURSOR_MZ_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    COLLISION_ENERGY_FIELD_NUMBER: _ClassVar[int]
    INSTRUMENT_FIELD_NUMBER: _ClassVar[int]
    smiles: str
    formula: str
    adduct: str
    precursor_mz: float
    peaks: _containers.RepeatedCompositeFieldContainer[SimulatedPeak]
    collision_energy: str
    instrument: str
    def __init__(self, smiles: _Optional[str] = ..., formula: _Optional[str] = ..., adduct: _Optional[str] = ..., precursor_mz: _Optional[float] = ..., peaks: _Optional[_Iterable[_Union[SimulatedPeak, _Mapping]]] = ..., collision_energy: _Optional[str] = ..., instrument: _Optional[str] = ...) -> None: ...
