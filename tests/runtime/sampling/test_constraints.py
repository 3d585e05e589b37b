import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from frigid.chemistry.formula import Formula
from frigid.chemistry.molecules import formula_of, parse_smiles
from frigid.networks.denoiser.tokens import split
from frigid.networks.denoiser.vocabulary import SPECIAL, Vocabulary
from frigid.sampling.constraints import Constraints
from frigid.sampling.grammar import Grammar
from frigid_training.data.structures import to_safe
from samples import AWKWARD, CATIONS

ELEMENTS = ("C", "H", "N", "O", "P", "S", "F", "Cl", "Br", "I", "Si", "B", "Se")


def accepted(tokens, formula):
    """How many of the tokens pass before the first that is banned."""
    vocabulary = Vocabulary([*SPECIAL, *sorted(set(tokens))], ELEMENTS)
    constraints = Constraints(Grammar.of(vocabulary))
    state = constraints.start(formula, np.array([len(tokens) + 2]))
    viable = [constraints.advance(state, np.array([vocabulary.ids[t]]))[0] for t in tokens]
    return [*viable, False].index(False)


@pytest.mark.parametrize("kind", ["atom", "symbol"])
@pytest.mark.parametrize("cuts", ["none", "brics"])
def test_no_real_molecule_is_banned(kind, cuts):
    for molecule in map(parse_smiles, AWKWARD + CATIONS):
        tokens = split(to_safe(molecule, cuts), kind)
        assert accepted(tokens, formula_of(molecule)) == len(tokens), tokens


@given(st.sampled_from(AWKWARD + CATIONS), st.integers(0, 99), st.sampled_from(["atom", "symbol"]))
def test_nor_is_it_when_written_from_another_atom(smiles, root, kind):
    molecule = parse_smiles(smiles)
    tokens = split(Chem.MolToSmiles(molecule, rootedAtAtom=root % molecule.GetNumAtoms()), kind)
    assert accepted(tokens, formula_of(molecule)) == len(tokens), tokens


@pytest.mark.parametrize(
    ("text", "formula", "good"),
    [
        ("C O O", "C2H6O", 2),  # too much oxygen
        ("C = C O", "C2H6O", 1),  # would leave too few hydrogens
        ("C C O", "C2H4O", 2),  # too many
        ("C 1 C C", "C3H6", 1),  # no room to close the ring
        ("C C ( C", "C3H8", 2),  # or the branch
        ("C ) C C C", "C3H8", 1),
        ("C F C", "C2H5F", 2),
        ("C ( ) C C", "C3H8", 2),
        ("C{3} C{1} O{1}", "C2H6O", 2),  # The middle carbon is a bond short.
        ("C{3} O{1} C{2}", "C2H6O", 2),  # The oxygen has a bond too many.
        ("C N ( C ) C C", "C4H12N", 1),  # No atom is left to carry the charge.
        ("[13CH4]", "CH4", 0),
    ],
)
def test_a_doomed_prefix_is_banned_at_once(text, formula, good):
    assert accepted(text.split(), Formula.parse(formula)) == good
