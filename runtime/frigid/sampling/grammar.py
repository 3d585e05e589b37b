"""What each token does to a SMILES string that is being written from the left."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from frigid.arrays import Array, Bools, Ints
from frigid.chemistry.formula import valence
from frigid.networks.denoiser.tokens import ATOM, HYDROGENS, RING_LABEL
from frigid.networks.denoiser.vocabulary import Vocabulary, element_of, is_ring_label


class Kind(IntEnum):
    DOT = 0  # also the start of the string
    OPEN = 1
    BOND = 2
    ATOM = 3
    LABEL = 4
    CLOSE = 5


MAY_FOLLOW = np.ones((len(Kind), len(Kind)), dtype=bool)  # [last symbol, next symbol]
MAY_FOLLOW[Kind.DOT] = np.isin(list(Kind), [Kind.ATOM])
MAY_FOLLOW[Kind.OPEN] = np.isin(list(Kind), [Kind.ATOM, Kind.BOND])
MAY_FOLLOW[Kind.BOND] = np.isin(list(Kind), [Kind.ATOM, Kind.LABEL])

EXTRA_VALENCE = {"S": 4, "Se": 4, "P": 2, "As": 2}
_ORDERS = {"-": 1, "/": 1, "\\": 1, "=": 2, "#": 3}
_PUNCTUATION = {".": Kind.DOT, "(": Kind.OPEN, ")": Kind.CLOSE} | dict.fromkeys(_ORDERS, Kind.BOND)
_LABELS = 63  # Open labels are the bits of one integer.
_BOND = r"[-=#/\\]"
_TOKEN = re.compile(
    rf"[.(]?(?P<bond>{_BOND})?(?P<atom>{ATOM})?(?P<rings>(?:{_BOND}?(?:{RING_LABEL}))*)\)?"
)
_BRACKETS = re.compile(r"\[[A-Za-z][a-z]?@*(?P<hydrogens>H\d?)?(?P<charge>[+-]\d?)?\]")

_RULE = np.dtype(
    [
        ("usable", bool),
        ("first", np.int8),  # Kind
        ("last", np.int8),
        ("bond", np.int8),  # order of the bond written before the atom; 0 if none is
        ("is_atom", bool),
        ("aromatic", bool),
        ("charge", np.int8),
        ("least", np.int8),  # bonds that the atom needs; an aromatic one's pi bond is left out
        ("most", np.int8),
        ("labels", np.int64),
        ("label_bonds", np.int8),
        ("unsaturation_least", np.int8),  # the part of `Formula.unsaturation` that it uses
        ("unsaturation_most", np.int8),
    ]
)


@dataclass(frozen=True)
class Grammar:
    vocabulary: Vocabulary
    rules: Array  # [vocabulary] of _RULE

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> Self:
        rules = np.zeros(len(vocabulary), dtype=_RULE)
        for i in range(len(vocabulary)):
            for field, value in _rule(vocabulary, i).items():
                rules[field][i] = value
        return cls(vocabulary, rules)

    def possible_tokens(self, counts: Ints) -> Bools:
        """The tokens that a molecule with these element counts can hold at all."""
        return np.asarray(self.rules["usable"] & (self.vocabulary.atoms <= counts).all(axis=1))


def _rule(vocabulary: Vocabulary, i: int) -> dict[str, int]:
    """A token's fields of `_RULE`. Special tokens, isotopes and foreign elements have none."""
    symbols, match = vocabulary.symbols[i], _TOKEN.fullmatch(vocabulary.texts[i])
    if not symbols or not match or vocabulary.rings[i, _LABELS:].any():
        return {}
    labels = int(vocabulary.rings[i].sum())
    unsaturation = (
        labels - 2 * symbols.count(".") + sum(2 * (_ORDERS.get(s, 1) - 1) for s in symbols)
    )
    # A multiple bond on a label may be written at both of its ends, or at one.
    on_labels = sum(_ORDERS.get(s, 1) - 1 for s in match["rings"])
    rule = {
        "usable": True,
        "first": _kind(symbols[0]),
        "last": _kind(symbols[-1]),
        "bond": _ORDERS.get(match["bond"], 0),
        "labels": sum(1 << int(label) for label in np.flatnonzero(vocabulary.rings[i] % 2)),
        "label_bonds": labels + on_labels,
        "unsaturation_least": unsaturation - on_labels,
        "unsaturation_most": unsaturation,
    }
    if not (atom := match["atom"]):
        return rule
    element, brackets = element_of(atom), _BRACKETS.fullmatch(atom)
    if element == "H" or element not in vocabulary.elements or (atom[0] == "[" and not brackets):
        return {}
    hydrogens, charge = None, 0
    if stated := HYDROGENS.search(vocabulary.tokens[i]):
        hydrogens = int(stated[1])
    elif brackets:
        hydrogens = int(brackets["hydrogens"][1:] or 1) if brackets["hydrogens"] else 0
    if brackets and brackets["charge"]:
        charge = int(brackets["charge"].ljust(2, "1"))
    aromatic = atom.lstrip("[")[0].islower()
    least, most, fewest, greatest = _atom_limits(element, charge, hydrogens, aromatic)
    return rule | {
        "is_atom": True,
        "aromatic": aromatic,
        "charge": charge,
        "least": least,
        "most": most,
        "unsaturation_least": unsaturation - on_labels + fewest,
        "unsaturation_most": unsaturation + greatest,
    }


def _atom_limits(
    element: str, charge: int, hydrogens: int | None, aromatic: bool
) -> tuple[int, int, int, int]:
    """The least and most bonds that an atom takes, then the least and most unsaturation it uses."""
    gain = {"C": -abs(charge), "Si": -abs(charge), "B": -charge}.get(element, charge)
    free = valence(element) + gain - (hydrogens or 0)
    extra_bonds = max(gain, 0)  # of a cation. An anion's lost bond may be made up for later.
    if not aromatic:
        extra = EXTRA_VALENCE.get(element, 0)
        return 0 if hydrogens is None else free, free + extra, -extra_bonds - extra, -gain
    needs_pi, may_have_pi = valence(element) + gain == 4, free > 2
    most = free - needs_pi
    least = most if needs_pi and hydrogens is not None else 2
    return least, most, needs_pi - extra_bonds, may_have_pi - gain


def _kind(symbol: str) -> Kind:
    return _PUNCTUATION.get(symbol, Kind.LABEL if is_ring_label(symbol) else Kind.ATOM)
