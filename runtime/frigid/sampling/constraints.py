"""Which prefixes can still become a molecule of the formula.

The checks are necessary, not sufficient: whether aromatic rings are aromatic, and whether
fragments join up, is left to RDKit.
"""

from dataclasses import dataclass

import numpy as np

from frigid.arrays import Array, Bools, Ints, Rows
from frigid.chemistry.formula import Formula
from frigid.sampling.grammar import EXTRA_VALENCE, MAY_FOLLOW, Grammar, Kind

_DEEPEST = 15  # branches within branches
_MOST_PER_ATOM = 3  # hydrogens, or ring labels, on an atom that has a neighbour before it


@dataclass
class State(Rows):
    """What the checks know of each prefix, with one row for each."""

    tokens_left: Ints
    atoms_left: Ints  # [prefixes, elements]: those of the formula that are not yet written
    charge_left: Ints
    unsaturation_most: Ints  # bounds on the formula's unsaturation that is not yet written
    unsaturation_least: Ints
    labels: Ints  # the open ring labels, as bits
    last: Ints  # Kind of the last symbol
    bond: Ints  # order of a bond that waits for its atom
    branching: Bools  # A branch waits for its first atom.
    attached: Bools  # The next atom bonds to the current one.
    depth: Ints
    bonds_needed: Ints  # [prefixes, depth]: by the current atom of each level of branching
    bonds_free: Ints  # [prefixes, depth]: the most further bonds that that atom can take
    aromatic: Bools


class Constraints:
    """The rows of a `State` may have different formulas, so one call serves many searches."""

    def __init__(self, grammar: Grammar) -> None:
        vocabulary = grammar.vocabulary
        self.grammar, self.rules, self.token_atoms = grammar, grammar.rules, vocabulary.atoms
        self.atom_tokens = vocabulary.states_hydrogens
        self.hydrogen = vocabulary.elements.index("H")
        self.extra_valence = np.array([EXTRA_VALENCE.get(e, 0) for e in vocabulary.elements])
        self.is_heteroatom = ~np.isin(vocabulary.elements, ("C", "H"))
        self.has_dots = bool((self.rules["first"][self.rules["usable"]] == Kind.DOT).any())

    def possible_lengths(self, formula: Formula, lengths: Ints) -> Ints:
        shortest = formula.heavy_atoms + 2
        return np.clip(lengths, shortest, shortest if self.atom_tokens else None)

    def start(self, formula: Formula, lengths: Ints) -> State:
        def column(value: int, dtype: type = np.int64, *shape: int) -> Array:
            return np.full((len(lengths), *shape), value, dtype=dtype)

        charge = formula.charge  # A cation's charged atom makes one more bond.
        return State(
            tokens_left=lengths - 2,
            atoms_left=np.tile(formula.counts(self.grammar.vocabulary.elements), (len(lengths), 1)),
            charge_left=column(charge),
            unsaturation_most=column(formula.unsaturation + charge),
            unsaturation_least=column(formula.unsaturation),
            labels=column(0),
            last=column(Kind.DOT),
            bond=column(0),
            branching=column(False, bool),
            attached=column(False, bool),
            depth=column(0),
            bonds_needed=column(0, np.int8, _DEEPEST + 1),
            bonds_free=column(0, np.int8, _DEEPEST + 1),
            aromatic=column(False, bool, _DEEPEST + 1),
        )

    def advance(self, state: State, tokens: Ints) -> Bools:
        """Append a token to each prefix, in place. Returns which of them are still viable."""
        rule = self.rules.take(tokens)
        viable = rule["usable"] & MAY_FOLLOW[state.last, rule["first"]]
        state.last = rule["last"]
        state.tokens_left -= 1
        state.atoms_left -= self.token_atoms[tokens]
        state.charge_left -= rule["charge"]
        state.labels ^= rule["labels"]
        state.unsaturation_most -= rule["unsaturation_least"]
        state.unsaturation_least -= rule["unsaturation_most"]
        return np.asarray(viable & self._bond(state, rule) & self._can_finish(state))

    def _bond(self, state: State, rule: Array) -> Bools:
        """Follow the branches, and keep each atom within its valence."""
        rows = np.arange(len(rule))
        is_atom, is_dot = rule["is_atom"], rule["first"] == Kind.DOT
        state.branching |= rule["first"] == Kind.OPEN
        state.attached &= ~is_dot
        written = np.maximum(state.bond, rule["bond"])
        order = np.maximum(written, 1) * (is_atom & state.attached)

        def order_at(aromatic: Bools) -> Ints:
            """The bond's order for that atom. An exocyclic double bond replaces a pi bond."""
            exocyclic = aromatic & (order == 2)
            state.unsaturation_most += exocyclic
            state.unsaturation_least += exocyclic
            return np.asarray(order - exocyclic, dtype=np.int8)

        before = rows, state.depth
        taken = order_at(state.aromatic[before])
        state.bonds_needed[before] -= taken
        state.bonds_free[before] -= taken
        leaves = is_dot | (is_atom & ~state.branching)
        viable = (state.bonds_free[before] >= 0) & ~(leaves & (state.bonds_needed[before] > 0))
        viable &= ~(is_dot & (state.depth > 0)) & (state.depth < _DEEPEST)

        state.depth = np.minimum(state.depth + (is_atom & state.branching), _DEEPEST)
        now = rows, state.depth
        on_label = (rule["first"] == Kind.LABEL) * np.maximum(written - 1, 0)
        state.unsaturation_most += on_label  # Its order may be written at both ends.
        taken = order_at(rule["aromatic"]) + rule["label_bonds"] + on_label
        state.bonds_needed[now] = np.where(is_atom, rule["least"], state.bonds_needed[now]) - taken
        state.bonds_free[now] = np.where(is_atom, rule["most"], state.bonds_free[now]) - taken
        state.aromatic[now] = np.where(is_atom, rule["aromatic"], state.aromatic[now])
        closes = rule["last"] == Kind.CLOSE
        viable &= (state.bonds_free[now] >= 0) & ~(
            closes & ((state.bonds_needed[now] > 0) | (state.depth == 0))
        )

        state.depth = np.maximum(state.depth - closes, 0)
        state.bond = np.where(rule["last"] == Kind.BOND, written, 0)
        state.branching &= ~is_atom
        state.attached |= is_atom
        return np.asarray(viable)

    def _can_finish(self, state: State) -> Bools:
        """Whether the formula, the open rings and the open branches fit in what is left."""
        hydrogens, rings = (
            state.atoms_left[:, self.hydrogen],
            np.bitwise_count(state.labels).astype(int),
        )
        heavy = state.atoms_left.sum(axis=1) - hydrogens
        viable = (state.atoms_left >= 0).all(axis=1)
        viable &= state.charge_left <= state.atoms_left @ self.is_heteroatom
        if self.atom_tokens:
            viable &= np.maximum(hydrogens, rings) <= _MOST_PER_ATOM * state.tokens_left
            viable &= state.depth <= state.tokens_left
        else:
            viable &= heavy + rings + state.depth + state.branching <= state.tokens_left
        # Closing a ring uses one more unit. A SAFE cut frees one, since its dot counts as -2.
        closing = -rings if self.has_dots else rings
        viable &= state.unsaturation_most + state.atoms_left @ self.extra_valence >= closing
        is_whole = (
            (state.last >= Kind.ATOM)
            & (state.bonds_needed[:, 0] <= 0)
            & (state.unsaturation_least <= 0)
        )
        return np.asarray(viable & ((state.tokens_left > 0) | is_whole))
