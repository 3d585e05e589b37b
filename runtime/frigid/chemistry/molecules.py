"""What the product asks of RDKit: parsing, identity and fingerprints."""

import re
from functools import cache

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from frigid.arrays import Bools, Floats, Ints
from frigid.chemistry.formula import Formula
from frigid.errors import InputError

FINGERPRINT_BITS = 4096
MAX_SMILES = 2000
ISOTOPE = re.compile(r"\[\d")  # in a SMILES


def parse_smiles(smiles: str) -> Chem.Mol | None:
    """The molecule without its stereochemistry, which a spectrum does not hold."""
    with rdBase.BlockLogs():
        molecule: Chem.Mol | None = Chem.MolFromSmiles(smiles)
    if molecule is None or not molecule.GetNumAtoms():
        return None
    Chem.RemoveStereochemistry(molecule)
    return molecule


def require_smiles(smiles: str) -> Chem.Mol:
    if len(smiles) > MAX_SMILES:
        raise InputError(f"the SMILES has {len(smiles)} characters, and the limit is {MAX_SMILES}")
    if "*" in smiles or (molecule := parse_smiles(smiles)) is None:
        raise InputError(f"cannot read the SMILES {smiles[:80]!r}: check its valences and rings")
    return molecule


def is_neutral_molecule(molecule: Chem.Mol) -> bool:
    return Chem.GetFormalCharge(molecule) == 0 and len(Chem.GetMolFrags(molecule)) == 1


def formula_of(molecule: Chem.Mol) -> Formula:
    """Atom counts, whatever the charge."""
    text = re.split(r"[+-]", rdMolDescriptors.CalcMolFormula(molecule))[0]
    return Formula.parse(text)


def inchikey(molecule: Chem.Mol) -> str:
    with rdBase.BlockLogs():
        return str(Chem.MolToInchiKey(molecule))  # type: ignore[no-untyped-call]


def skeleton(key: str) -> str:
    """An InChIKey's first block, which stereoisomers and most tautomers share."""
    return key[:14]


@cache
def _morgan(bits: int) -> rdFingerprintGenerator.FingerprintGenerator64:
    return rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=bits)


def fingerprint(molecule: Chem.Mol, bits: int = FINGERPRINT_BITS) -> Bools:
    """Morgan fingerprint of radius 2."""
    return np.asarray(_morgan(bits).GetFingerprintAsNumPy(molecule), dtype=bool)


def on_bits(molecule: Chem.Mol) -> Ints:
    return np.flatnonzero(fingerprint(molecule))


def tanimoto(a: Bools, b: Bools) -> Floats:
    """Similarity along the last axis."""
    return np.asarray((a & b).sum(-1) / np.maximum((a | b).sum(-1), 1))
