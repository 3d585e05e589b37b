"""Breaking a molecule up, one atom at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frigid.arrays import Bools, Floats, Ints
from frigid.iceberg.molecule import MoleculeGraph


@dataclass(frozen=True)
class Fragments:
    """Connected sets of one molecule's atoms."""

    atoms: Bools  # [fragments, atoms]
    broken: Ints  # [fragments]: the total order of the bonds cut on the way

    @classmethod
    def whole(cls, molecule: MoleculeGraph) -> Self:
        return cls(np.ones((1, len(molecule)), dtype=bool), np.zeros(1, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.broken)

    def __getitem__(self, index: Ints | Bools | slice) -> "Fragments":
        return Fragments(self.atoms[index], self.broken[index])

    def __add__(self, other: "Fragments") -> "Fragments":
        return Fragments(
            np.concatenate([self.atoms, other.atoms]), np.concatenate([self.broken, other.broken])
        )


def remove_atoms(
    molecule: MoleculeGraph, parents: Fragments, removed: Ints
) -> tuple[Ints, Fragments]:
    """The pieces of two or more atoms that are left when each parent loses one atom.

    Each comes with its parent's index, in the order of that and then of its lowest atom.
    """
    size = len(molecule)
    rest = parents.atoms & (np.arange(size) != removed[:, None])
    move, seed = np.nonzero(rest * molecule.bonded[removed])
    # A piece is flooded from each neighbour of the removed atom, all at once.
    step, within = molecule.bonded + np.eye(size, dtype=np.float32), rest[move].astype(np.float32)
    piece, before = np.minimum(step[seed], within), np.zeros_like(within)
    while not np.array_equal(piece, before):
        before = np.minimum(piece @ step, within)
        piece = np.minimum(before @ step, within)
    _, first = np.unique(move * size + piece.argmax(axis=1), return_index=True)
    first = first[piece[first].sum(axis=1) > 1]
    move, piece = move[first], piece[first]
    cut = (piece * molecule.orders[removed[move]]).sum(axis=1).astype(np.int64)
    return move, Fragments(piece > 0, parents.broken[move] + cut)


class Growth:
    """The likeliest fragments of one molecule, found in rounds. The whole stays first."""

    def __init__(self, molecule: MoleculeGraph, most: int) -> None:
        self.molecule, self.most = molecule, most
        self.fragments = Fragments.whole(molecule)
        self.probability: Floats = np.ones(1)
        self._is_new = np.ones(1, dtype=bool)

    @property
    def frontier(self) -> Fragments:
        """The whole molecule, which the generator always needs, and the last round's finds."""
        return self.fragments[self._frontier]

    @property
    def _frontier(self) -> Ints:
        return np.flatnonzero(self._is_new | (self.fragments.broken == 0))

    def advance(self, removal: Floats) -> None:
        """`removal` [frontier, atoms] is the probability of losing each atom."""
        known, frontier = len(self.fragments), self._frontier
        row, atom = np.nonzero(self.fragments.atoms[frontier] & self._is_new[frontier, None])
        chance = np.append(self.probability, self.probability[frontier[row]] * removal[row, atom])
        best = np.argsort(-chance, kind="stable")[: 2 * self.most]
        moves = best[best >= known] - known
        parents = self.fragments[frontier[row[moves]]]
        move, children = remove_atoms(self.molecule, parents, atom[moves])

        fragments = self.fragments + children
        probability = np.append(self.probability, chance[known + moves[move]])
        # Fragments whose atoms have the same kinds and valences count as one. The first stays.
        valences = (fragments.atoms @ self.molecule.orders) * fragments.atoms
        distinct = np.sort(np.unique(valences @ self.molecule.kinds, return_index=True)[1])
        kept = distinct[np.argsort(-probability[distinct], kind="stable")[: self.most]]
        self.fragments, self.probability = fragments[kept], probability[kept]
        self._is_new = kept >= known
