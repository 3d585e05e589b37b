"""The authors' outputs for small random checkpoints, which are kept beside the repository."""

import json

import pytest
from rdkit import Chem

from samples import ROOT

REFERENCE = ROOT.parent / "shared" / "reference"
FRIGID, SCALED_MIST = REFERENCE / "golden" / "frigid", REFERENCE / "golden" / "mist-2026-10"
ICEBERG = REFERENCE / "golden" / "iceberg"

needs_golden = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="the authors' golden data is not in ../shared/reference"
)


def read(path):
    return json.loads(path.read_text())


def published_tokens():
    ids = read(REFERENCE / "tokenizer.json")["model"]["vocab"]
    return sorted(ids, key=ids.get)


def iceberg_pair(name):
    return [ICEBERG / f"iceberg_{name}_model{number}.ckpt" for number in (1, 2)]


def structure(stored):
    """From the stored bonds, since the Kekulé form depends on RDKit's version."""
    molecule = Chem.RWMol()
    for element, hydrogens in zip(stored["elements"], stored["hydrogens"], strict=True):
        atom = Chem.Atom(element)
        atom.SetNumExplicitHs(hydrogens)
        atom.SetNoImplicit(True)
        molecule.AddAtom(atom)
    for a, b, order in stored["bonds"]:
        molecule.AddBond(a, b, Chem.BondType.values[order])
    molecule.UpdatePropertyCache(strict=False)
    return molecule
