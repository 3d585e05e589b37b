"""Reading spectrum files, one record at a time."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from frigid.errors import InputError
from frigid.files import ending, reading
from frigid.formats.mgf import read_mgf
from frigid.formats.msp import read_msp
from frigid.formats.record import Record
from frigid.formats.tsv import read_tsv
from frigid.spectrum import Spectrum, Unreadable

_READERS = {".mgf": read_mgf, ".msp": read_msp, ".tsv": read_tsv}


def read_records(path: str | PathLike[str]) -> Iterator[Record]:
    """Records with all their fields, known structures included: for training and evaluation."""
    path = Path(path)
    suffix = ending(path)
    if suffix not in _READERS:
        raise InputError(f"cannot read {path}: give a file that ends in {', '.join(_READERS)}")
    record = None
    with reading(path) as lines:
        for record in _READERS[suffix](lines):
            yield record
    if record is None:
        raise InputError(f"{path} holds no spectra: check that it is {suffix[1:].upper()} in UTF-8")


def read_spectra(path: str | PathLike[str]) -> Iterator[Spectrum | Unreadable]:
    """Every record of an MGF, MSP or MassSpecGym TSV file, which may be gzipped, in order."""
    return (record.spectrum() for record in read_records(path))
