"""Bringing a molecule to a formula by a few random changes."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from rdkit import Chem

from frigid.chemistry import molecules
from frigid.chemistry.edits.graph import Edit, Editable
from frigid.chemistry.formula import Formula

_TABLE = Chem.GetPeriodicTable()
_TRIES = 12  # at each step
_RING_SIZES = 5, 6


def repair(molecule: Chem.Mol, formula: Formula, rng: np.random.Generator) -> Chem.Mol | None:
    """Change the heavy atoms, then the hydrogens, to the formula's. None if that fails."""
    while gap := _gap(molecule, formula):
        m = Editable.of(molecule)
        edits = list(_changes(m, gap))
        tried = (m.apply(edits[i]) for i in rng.permutation(len(edits))[:_TRIES])
        closer = (new for new in tried if new and _size(_gap(new, formula)) < _size(gap))
        if (found := next(filter(molecules.is_compound, closer), None)) is None:
            return None
        molecule = found
    return molecule


def distance(a: Formula, b: Formula) -> int:
    """About how many changes lie between two formulas."""
    differences = {e: abs(a[e] - b[e]) for e in {*a.elements, *b.elements}}
    return differences.pop("H", 0) // 2 + sum(differences.values())


def _gap(molecule: Chem.Mol, formula: Formula) -> dict[int, int]:
    """The atoms that are missing, or below zero in excess, by atomic number."""
    gap = Counter(dict(formula.atoms))
    gap.subtract(dict(molecules.formula_of(molecule).atoms))
    return {_TABLE.GetAtomicNumber(element): n for element, n in gap.items() if n}


def _size(gap: dict[int, int]) -> tuple[int, int]:
    return sum(abs(n) for number, n in gap.items() if number > 1), abs(gap.get(1, 0))


def _changes(m: Editable, gap: dict[int, int]) -> Iterator[Edit]:
    missing = [number for number, n in gap.items() if number > 1 and n > 0]
    excess = [i for i, number in enumerate(m.numbers.tolist()) if gap.get(number, 0) < 0]
    degree = np.count_nonzero(m.orders, axis=1)
    yield from (Edit(elements=((atom, number),)) for atom in excess for number in missing)
    if missing and not excess:
        # Chain atoms come before those that would end a chain.
        number = max(missing, key=_TABLE.GetDefaultValence)
        atom = Chem.MolFromSmiles(f"[{_TABLE.GetElementSymbol(number)}]")
        atom.GetAtomWithIdx(0).SetNumRadicalElectrons(0)
        added = Editable.of(atom)
        for host in np.flatnonzero(m.hydrogens).tolist():
            yield Edit(((host, len(m), 1),), added=added)
    for lost in excess:
        ends = np.flatnonzero(m.orders[lost]).tolist()
        if degree[lost] == 1 or (degree[lost] == 2 and not missing):
            yield Edit(tuple((a, b, 1) for a, b in combinations(ends, 2)), removed=(lost,))
    if not missing and not excess:
        yield from _unsaturate(m) if gap[1] < 0 else _saturate(m)


def _unsaturate(m: Editable) -> list[Edit]:
    """Add a double bond or, only where there is room for none, close a ring."""
    pairs = list(combinations(np.flatnonzero(m.hydrogens).tolist(), 2))
    chosen = (
        [pair for pair in pairs if m.orders[pair] == 1 and m.orders[[*pair]].max() == 1]
        or [pair for pair in pairs if m.distances[pair] + 1 in _RING_SIZES]
        or [pair for pair in pairs if m.orders[pair] < 3]
    )
    return [Edit(((a, b, int(m.orders[a, b]) + 1),)) for a, b in chosen]


def _saturate(m: Editable) -> Iterator[Edit]:
    bonds = [bond for bond in m.bonds if m.orders[bond] > 1 or bond not in m.bridges]
    plain = [(a, b) for a, b in bonds if not (m.is_aromatic[a] and m.is_aromatic[b])]
    return (Edit(((a, b, int(m.orders[a, b]) - 1),)) for a, b in plain or bonds)
