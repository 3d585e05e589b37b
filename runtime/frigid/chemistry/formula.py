"""Molecular formulas."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from frigid.arrays import Bools, Ints
from frigid.chemistry.mass import MASSES
from frigid.errors import InputError

# The lowest valence of each covalent element. Anything else is counted as divalent,
# which leaves the number of rings and double bonds as it is.
_VALENCES = {"C": 4, "Si": 4, "N": 3, "P": 3, "B": 3, "As": 3} | dict.fromkeys(
    ("H", "F", "Cl", "Br", "I"), 1
)
_TERM = re.compile(r"[(\[]|(?:([A-Z][a-z]?)|([)\]]))([0-9]{0,4})")
# Deuterium and tritium, or a mass number as in [13C], (2H), ^15N, ¹³C and C9H9-d5.
_LABEL = re.compile(r"[DT][\d₀-₉]|[\d₀-₉][DT](?![a-z])|[(\[^]\d+[A-Z]|[¹²³⁰-⁹][A-Z]|-d\d")
_MOST_ATOMS = 9999  # of one element
_LONGEST = 200  # characters


def valence(element: str) -> int:
    return _VALENCES.get(element, 2)


def unsaturations(counts: Ints, elements: Sequence[str]) -> Ints:
    """Twice the number of rings and double bonds, for element counts along the last axis."""
    return np.asarray(2 + counts @ np.array([valence(element) - 2 for element in elements]))


def is_closed_shell(counts: Ints, elements: Sequence[str]) -> Bools:
    """Whether a neutral molecule without unpaired electrons can have these counts."""
    # Each hypervalent P or S can hold more monovalent atoms than its lowest valence allows.
    spare = counts @ np.array([{"P": 2, "S": 4}.get(element, 0) for element in elements])
    unsaturation = unsaturations(counts, elements)
    return np.asarray((unsaturation % 2 == 0) & (unsaturation >= -spare))


@dataclass(frozen=True)
class Formula:
    """Atom counts in Hill order, without a charge."""

    atoms: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> Self:
        first = ("C", "H") if counts.get("C") else ()
        order = sorted(counts, key=lambda element: (element not in first, element))
        return cls(tuple((element, counts[element]) for element in order if counts[element]))

    @classmethod
    def of_counts(cls, counts: Ints, elements: Sequence[str]) -> Self:
        return cls.of(dict(zip(elements, counts.tolist(), strict=True)))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read ``C8H9NO2``, ``C₈H₉NO₂`` or ``(CH3)3COH``."""
        shown = repr(text[:_LONGEST])
        if _LABEL.search(text):
            raise InputError(
                f"the formula {shown} is isotope-labelled, and only unlabelled compounds are "
                "covered: leave out the spectra of labelled standards"
            )
        # NFKC turns subscripts into digits.
        plain = "".join(unicodedata.normalize("NFKC", text).split())
        counts = _count_atoms(plain) if len(plain) <= _LONGEST else None
        if not counts:
            raise InputError(
                f"cannot read the formula {shown}: write element symbols and counts, "
                "such as C8H9NO2"
            )
        for element in counts:
            if element not in MASSES:
                raise InputError(
                    f"the formula {shown} has the unknown element {element!r}: "
                    "check its spelling and letter case"
                )
        return cls.of(counts)

    def __getitem__(self, element: str) -> int:
        return dict(self.atoms).get(element, 0)

    def __str__(self) -> str:
        return "".join(element + (str(n) if n > 1 else "") for element, n in self.atoms)

    @property
    def elements(self) -> tuple[str, ...]:
        return tuple(element for element, _ in self.atoms)

    @property
    def mass(self) -> float:
        """Monoisotopic mass in Da."""
        return float(sum(MASSES[element] * n for element, n in self.atoms))

    @property
    def heavy_atoms(self) -> int:
        return sum(n for element, n in self.atoms if element != "H")

    @property
    def unsaturation(self) -> int:
        """Twice the number of rings and double bonds; odd for a radical or an ion."""
        return 2 + sum((valence(element) - 2) * n for element, n in self.atoms)

    @property
    def charge(self) -> int:
        """Of a molecule without an unpaired electron: 1 for a permanent cation, and otherwise 0."""
        return self.unsaturation % 2

    def counts(self, elements: Sequence[str]) -> Ints:
        atoms = dict(self.atoms)
        return np.array([atoms.get(element, 0) for element in elements], dtype=np.int64)


def _count_atoms(text: str) -> Counter[str] | None:
    """None unless the text is all symbols, counts and matching brackets."""
    if _TERM.sub("", text):
        return None
    groups: list[Counter[str]] = [Counter()]  # one more for each open bracket
    for element, closing, count in _TERM.findall(text):
        if element:
            groups[-1][element] += int(count or 1)
        elif not closing:
            groups.append(Counter())
        elif len(groups) > 1:
            for inner, n in groups.pop().items():
                groups[-1][inner] += n * int(count or 1)
        else:
            return None
    is_whole = len(groups) == 1 and max(groups[0].values(), default=0) <= _MOST_ATOMS
    return +groups[0] if is_whole else None
