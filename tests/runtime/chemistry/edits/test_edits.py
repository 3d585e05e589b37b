from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from frigid.chemistry import edits, molecules
from frigid.chemistry.edits import moves
from frigid.chemistry.edits.environments import estimate_environments
from frigid.chemistry.edits.graph import Editable
from frigid.chemistry.edits.groups import group_key, group_smiles, swap_group
from frigid.chemistry.formula import Formula
from samples import AWKWARD, SIMPLE

PLAIN = [smiles for smiles in AWKWARD + SIMPLE if not set(smiles) & set("SP+")]


def made_by(move, smiles):
    m = Editable.of(Chem.MolFromSmiles(smiles))
    return {Chem.MolToSmiles(m.apply(edit)) for edit in move(m)}


@pytest.mark.parametrize(
    ("move", "before", "after"),
    [
        (moves.move_substituent, "CC(=O)Nc1ccc(O)cc1", "CC(=O)Nc1ccccc1O"),
        (moves.move_substituent, "CCCCN", "CC(C)CN"),
        (moves.move_substituent, "CCCC(C)=O", "CCC(=O)CC"),
        (moves.swap_substituents, "CC(=O)Oc1ccccc1", "COC(=O)c1ccccc1"),
        (moves.swap_atoms, "Cc1ccncc1", "Cc1cccnc1"),
        (moves.move_link, "CCOc1ccccc1", "COCc1ccccc1"),
        (moves.move_link, "CCC1CCCC1", "CC1CCCCC1"),
        (moves.move_double_bond, "C=CCc1ccccc1", "CC=Cc1ccccc1"),
    ],
)
def test_moves_that_a_chemist_would_name(move, before, after):
    assert Chem.CanonSmiles(after) in made_by(move, before)


def test_a_ring_system_is_swapped_for_a_listed_one():
    donor = Chem.MolFromSmiles("CCn1cccn1")
    m = Editable.of(donor)
    groups = {group_key(m, piece): [group_smiles(donor, piece)] for piece in m.pieces(5)}
    assert "OCCn1cccn1" in made_by(lambda m: swap_group(m, groups), "OCCc1cnc[nH]1")


@given(st.sampled_from(PLAIN), st.integers(0, 99))
def test_edits_give_whole_isomers_with_the_fingerprint_of_their_smiles(loaded, smiles, seed):
    molecule = Chem.MolFromSmiles(smiles)
    m, rng = Editable.of(molecule), np.random.default_rng(seed)
    chosen = edits.single_edits(m, np.zeros(len(m)), loaded.structure_prior.groups, 25, rng)
    found = [edited for edited in map(m.apply, chosen.edits) if edited]
    assert 0 < len(found) <= 25
    for edited in found:
        read = Chem.MolFromSmiles(Chem.MolToSmiles(edited))
        assert molecules.is_compound(read)
        assert molecules.formula_of(read) == molecules.formula_of(molecule)
        bits = {identifier % 4096 for identifier in molecules.environments(edited)}
        assert bits == set(molecules.on_bits(read))


@given(st.sampled_from(["C", *SIMPLE]), st.sampled_from(SIMPLE), st.integers(0, 99))
def test_repair_reaches_the_formula(start, goal, seed):
    formula = molecules.formula_of(Chem.MolFromSmiles(goal))
    found = edits.repair_nearest(
        [Chem.MolFromSmiles(start)], formula, 4, np.random.default_rng(seed)
    )
    assert {molecules.formula_of(molecule) for molecule in found} == {formula}


def test_a_near_miss_keeps_its_skeleton():
    near, formula = Chem.MolFromSmiles("CCCc1ccccc1O"), Formula.parse("C9H10O")
    for found in edits.repair_nearest([near], formula, 4, np.random.default_rng(0)):
        assert found.HasSubstructMatch(Chem.MolFromSmarts("C~C~Cc1ccccc1O"))


@pytest.mark.parametrize(
    "smiles",
    [
        "CC12CCC3C(CCC4=CC(=O)CCC34C)C1CCC2O",
        "CCOC(=O)c1ccc(Cl)c(NCc2ccncc2)c1",
        "CC(C)=CCN1CCN(c2ccc([N+](=O)[O-])cc2)CC1",
    ],
)
def test_the_estimated_environments_are_nearly_always_rdkits(loaded, smiles):
    m, rng = Editable.of(Chem.MolFromSmiles(smiles)), np.random.default_rng(0)
    chosen = edits.single_edits(m, np.zeros(len(m)), loaded.structure_prior.groups, 300, rng)
    found = estimate_environments(m, chosen)
    are_exact = [
        Counter(found.identifier[found.edit == i].tolist()) == molecules.environments(edited)
        for i, edited in enumerate(map(m.apply, chosen.edits))
        if edited
    ]
    assert np.mean(are_exact) > 0.9
    built = zip(found.signature.tolist(), map(m.apply, chosen.edits), strict=True)
    pairs = {(signature, Chem.MolToSmiles(edited)) for signature, edited in built if edited}
    assert len({signature for signature, _ in pairs}) == len(pairs) < len(are_exact)
