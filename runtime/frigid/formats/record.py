"""One record of any text format, and how its fields become a spectrum."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from frigid.chemistry.adducts import parse_adduct
from frigid.errors import InputError
from frigid.spectrum import Spectrum, Unreadable

# Keys are compared in lower case, without punctuation. Earlier aliases win.
_ALIASES = {
    "id": ("featureid", "identifier", "title", "name", "spectrumid", "scans"),
    "precursor": ("precursormz", "pepmass"),
    "adduct": ("adduct", "precursortype", "iontype", "ion"),
    "formula": ("formula", "molecularformula"),
    "charge": ("charge",),
    "level": ("mslevel",),
    "energy": ("collisionenergy", "collision", "ce"),
    "instrument": ("instrumenttype", "sourceinstrument", "instrument", "instrumentation"),
    "smiles": ("smiles",),
    "fold": ("fold",),
}
_ABSENT = {"", "n/a", "na", "nan", "none", "null", "unknown"}


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower())


@dataclass
class Record:
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    peaks: list[tuple[str, str]] = field(default_factory=list)
    fault: str | None = None

    def set(self, key: str, value: str) -> None:
        self.fields[plain_key(key)] = value.strip()

    def get(self, name: str) -> str | None:
        values = (self.fields.get(key, "") for key in _ALIASES[name])
        absent = {""} if name == "id" else _ABSENT
        return next((value for value in values if value.lower() not in absent), None)

    def fail(self, fault: str) -> None:
        self.fault = self.fault or fault

    def spectrum(self) -> Spectrum | Unreadable:
        name = self.get("id") or f"line {self.line}"
        try:
            return self._spectrum(name)
        except InputError as error:
            return Unreadable(name, f"record at line {self.line}: {error}")

    def _spectrum(self, name: str) -> Spectrum:
        if self.fault:
            raise InputError(self.fault)
        if (self.get("level") or "").upper() in ("1", "MS1"):
            raise InputError("this is an MS1 scan: give a fragment (MS2) spectrum")
        if not (precursor := self.get("precursor")):
            raise InputError("there is no precursor m/z: add PEPMASS or PrecursorMZ")
        return Spectrum(
            mz=[_number(mz) for mz, _ in self.peaks],
            intensity=[_number(intensity) for _, intensity in self.peaks],
            precursor_mz=_number(precursor.split()[0]),
            adduct=self._adduct(),
            formula=self.get("formula"),
            id=name,
            collision_energy=self.get("energy"),
            instrument=self.get("instrument"),
        )

    def _adduct(self) -> str | None:
        adduct = self.get("adduct")
        if adduct and "?" not in adduct:
            return parse_adduct(adduct).name  # It outranks CHARGE, which is often a default.
        charge = self.get("charge") or ""
        if re.fullmatch(r"[+-]?([2-9]|[1-9]\d)(\.0)?[+-]?", charge):
            raise InputError(f"the charge is {charge}: use a singly charged precursor")
        return None


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a number: mend or remove it") from None
