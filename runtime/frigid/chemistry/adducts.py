"""Adducts, however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from frigid.arrays import Ints
from frigid.chemistry.formula import Formula
from frigid.chemistry.mass import MASSES, charge_mass
from frigid.errors import InputError

# The charge that each common group brings. These and the shorthands are read in any letter case.
_CHARGES = {
    **dict.fromkeys(("H", "Li", "Na", "K", "Cs", "Ag", "NH4"), 1),
    **dict.fromkeys(("Cl", "Br", "HCOO", "CH3COO", "CF3COO"), -1),
    **dict.fromkeys(("H2O", "NH3", "HCl", "HCOOH", "CH3COOH"), 0),
}
_SHORTHANDS = {
    "HCOOH": ("fa", "hfa"),
    "HCOO": ("formate", "cooh", "hco2", "cho2"),
    "CH3COOH": ("hac", "hoac", "acoh", "aa"),
    "CH3COO": ("ac", "oac", "aco", "acetate", "ch3co2", "c2h3o2"),
    "CF3COOH": ("tfa",),
    "C2H3N": ("acn", "mecn"),
    "CH4O": ("meoh",),
    "C2H6O": ("etoh",),
    "C3H8O": ("isoprop", "ipa", "iproh"),
    "C2H6OS": ("dmso",),
}
_GROUPS = {group.lower(): group for group in _CHARGES} | {
    shorthand: group for group, shorthands in _SHORTHANDS.items() for shorthand in shorthands
}
_ACID_ANIONS = {"fa": "HCOO", "hac": "CH3COO", "tfa": "CF3COO"}  # [M+FA]- means formate.
_LONGEST = 100  # characters
_TERM = re.compile(r"([+-])(\d{0,2})(\?|[A-Za-z(][A-Za-z0-9()]*)")
_ADDUCT = re.compile(
    rf"\[?(?P<molecules>\d?)(?i:M|Cat)(?P<terms>(?:{_TERM.pattern})*)\]?"
    r"(?P<charge>\d?\++|\d?-+|[+-]\d)?\]?[.*•·]?"
)
_PARENTHESISED = re.compile(r"^\((.*)\)(?=[\d+-]*$)")


@dataclass(frozen=True)
class Adduct:
    """A singly charged ion of one molecule: the atoms it gains or loses, and its charge."""

    change: tuple[tuple[str, int], ...]  # sorted
    charge: int
    name: str = field(compare=False)

    @property
    def mass(self) -> float:
        """The ion's m/z less the molecule's mass."""
        return sum(MASSES[e] * n for e, n in self.change) + charge_mass(self.charge)

    @property
    def is_cation(self) -> bool:
        """Whether it is [M]+, for which the formula is that of a permanent cation."""
        return self.charge > 0 and not self.change

    def mz(self, formula: Formula) -> float:
        """Of this ion of a molecule with that formula."""
        return formula.mass + self.mass

    def counts(self, elements: Sequence[str]) -> Ints:
        """The atoms of each element that it adds, or below zero takes away."""
        change = dict(self.change)
        return np.array([change.get(element, 0) for element in elements], dtype=np.int64)

    def __str__(self) -> str:
        return self.name


Terms = list[tuple[int, str]]  # How many of each group are gained, or below zero lost.


def _terms(text: str) -> Terms:
    terms = []
    for sign, times, written in _TERM.findall(text):
        # Letter case tells Co from CO, so it is kept unless all is in lower case.
        group = _GROUPS.get(written.lower(), written.upper() if written.islower() else written)
        terms.append((int(sign + (times or "1")), group))
    return terms


def _adduct(terms: Terms, charge: int) -> Adduct:
    change: Counter[str] = Counter()
    name = "M"
    for times, group in terms:
        name += f"{'+' if times > 0 else '-'}{abs(times) if abs(times) != 1 else ''}{group}"
        for element, count in Formula.parse(group).atoms:
            change[element] += times * count
    atoms = tuple((element, n) for element, n in sorted(change.items()) if n)
    return Adduct(atoms, charge, f"[{name}]{'+' if charge > 0 else '-'}")


KNOWN = tuple(
    _adduct(_terms(terms), charge)
    for charge, names in (
        (1, ("+H", "+Na", "+K", "+NH4", "+H-H2O", "+H-2H2O", "")),
        (-1, ("-H", "+Cl", "+HCOO", "+CH3COO", "-H-H2O")),
    )
    for terms in names
)


@lru_cache(maxsize=256)
def parse_adduct(text: str) -> Adduct:
    """Read ``M+H``, ``[M+H]1+``, ``[M+FA-H]-``, ``Cat`` and the like. Equal ions compare equal."""
    written, charge = _split(text)
    if charge <= 0 and written[1:].lower() in _ACID_ANIONS and written[0] == "+":
        written = "+" + _ACID_ANIONS[written[1:].lower()]
    terms = _terms(written)
    charge = charge or sum(times * _CHARGES.get(group, 0) for times, group in terms)
    _require_single_charge(text, charge)
    try:
        adduct = _adduct(terms, charge)
    except InputError:
        raise _unreadable(text) from None
    for known in KNOWN:
        if known.change == adduct.change and charge in (0, known.charge):
            return known
    if not charge:
        raise _unreadable(text)
    return adduct


def unknown_adduct_charge(text: str) -> int | None:
    """The charge of an ion such as ``[M+?]+``, if it is written."""
    return _split(text)[1] or None


def _split(text: str) -> tuple[str, int]:
    """The text of the terms, and the charge that is written, or 0."""
    plain = "".join(unicodedata.normalize("NFKC", text).split())
    plain = plain.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if len(plain) > _LONGEST:
        raise _unreadable(text)
    if not (match := _ADDUCT.fullmatch(_PARENTHESISED.sub(r"[\1]", plain))):
        raise _unreadable(text)
    if match["molecules"] not in ("", "1"):
        raise InputError(
            f"the adduct {text} holds several molecules, as a dimer does: use a monomer's spectrum"
        )
    charge = parse_charge(match["charge"] or "0")
    _require_single_charge(text, charge)
    return match["terms"], charge


def _require_single_charge(text: str, charge: int) -> None:
    if abs(charge) > 1:
        raise InputError(f"the adduct {text} is multiply charged: use a singly charged precursor")


def _unreadable(text: str) -> InputError:
    return InputError(f"cannot read the adduct {text[:_LONGEST]!r}: write it like [M+H]+ or [M-H]-")


def parse_charge(text: str) -> int:
    """Read ``1``, ``1.0``, ``2+``, ``-1``, ``++`` and the like."""
    match = re.fullmatch(r"(\++|-+)|([+-]?)(\d{1,3})(?:[.,]0*)?([+-]?)", text)
    if not match or (match[2] and match[4] and match[2] != match[4]):
        raise InputError(f"cannot read the charge {text[:_LONGEST]!r}: write 1+ or 1-")
    size = len(match[1]) if match[1] else int(match[3])
    return -size if "-" in text else size


@lru_cache(maxsize=64)
def adduct_index(adduct: Adduct, names: tuple[str, ...]) -> int:
    """Where a bundle lists the adduct."""
    covered = [parse_adduct(name) for name in names]
    if adduct not in covered:
        raise InputError(f"this bundle does not cover {adduct}: use one of {', '.join(names)}")
    return covered.index(adduct)


def bare_ion(charge: int) -> Adduct:
    """The protonated or deprotonated molecule."""
    return parse_adduct("[M+H]+" if charge > 0 else "[M-H]-")
