"""What the product asks of RDKit: parsing, identity and fingerprints."""

import re
import threading
from contextlib import ExitStack
from functools import cache, lru_cache

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors, rdMolHash
from rdkit.Chem.MolStandardize import rdMolStandardize

from frigid.arrays import Bools, Floats, Ints
from frigid.chemistry.formula import Formula
from frigid.errors import InputError

FINGERPRINT_BITS = 4096
MAX_SMILES = 2000
ISOTOPE = re.compile(r"\[\d")  # in a SMILES


class _Quiet:
    """RDKit's log is global. Its own guard, used from several threads, could leave it off."""

    def __init__(self) -> None:
        self._lock, self._users, self._block = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._block.enter_context(rdBase.BlockLogs())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._block.close()


QUIET = _Quiet()


def parse_smiles(smiles: str) -> Chem.Mol | None:
    """The molecule without its stereochemistry, which a spectrum does not hold."""
    with QUIET:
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


def neutral_parent(smiles: str) -> tuple[str, str] | None:
    """The formula and SMILES of what a listed structure is without counter-ions and charges.

    For speed, the common case is only parsed, and may yet prove not to be a valid molecule.
    """
    if len(smiles) > MAX_SMILES or "*" in smiles or ISOTOPE.search(smiles):
        return None
    with QUIET:
        molecule: Chem.Mol | None = Chem.MolFromSmiles(smiles, sanitize=False)
        if molecule is None or not molecule.GetNumAtoms():
            return None
        if "." in smiles or Chem.GetFormalCharge(molecule):
            if (molecule := parse_smiles(smiles)) is None:
                return None
            largest = max(Chem.GetMolFrags(molecule, asMols=True), key=Chem.Mol.GetNumHeavyAtoms)
            molecule = rdMolStandardize.Uncharger().uncharge(largest)
            smiles = Chem.MolToSmiles(molecule)
        molecule.UpdatePropertyCache(strict=False)
    return None if Chem.GetFormalCharge(molecule) else (_formula_text(molecule), smiles)


def is_neutral_molecule(molecule: Chem.Mol) -> bool:
    return Chem.GetFormalCharge(molecule) == 0 and len(Chem.GetMolFrags(molecule)) == 1


def formula_of(molecule: Chem.Mol) -> Formula:
    """Atom counts, whatever the charge."""
    return _parsed(rdMolDescriptors.CalcMolFormula(molecule))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Formula:
    return Formula.parse(re.split(r"[+-]", text)[0])


def _formula_text(molecule: Chem.Mol) -> str:
    """RDKit puts hydrogen first even without carbon."""
    text = rdMolDescriptors.CalcMolFormula(molecule)
    return text if re.match(r"C[^a-z]", text) else str(Formula.parse(text))


def inchikey(molecule: Chem.Mol) -> str:
    with QUIET:
        return str(Chem.MolToInchiKey(molecule))  # type: ignore[no-untyped-call]


def skeleton(key: str) -> str:
    """An InChIKey's first block, which stereoisomers and most tautomers share."""
    return key[:14]


def skeleton_of(molecule: Chem.Mol) -> str:
    return skeleton(inchikey(molecule))


def tautomer_key(molecule: Chem.Mol) -> str:
    """Keto and enol forms share it too."""
    return rdMolHash.MolHash(molecule, rdMolHash.HashFunction.HetAtomTautomerv2)


@cache
def _morgan(bits: int) -> rdFingerprintGenerator.FingerprintGenerator64:
    return rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=bits)


def fingerprint(molecule: Chem.Mol, bits: int = FINGERPRINT_BITS) -> Bools:
    """Morgan fingerprint of radius 2."""
    return np.asarray(_morgan(bits).GetFingerprintAsNumPy(molecule), dtype=bool)


def environments(molecule: Chem.Mol) -> dict[int, int]:
    """How often it has each Morgan environment. An identifier's remainder is its bit."""
    counts = _morgan(FINGERPRINT_BITS).GetSparseCountFingerprint(molecule)
    return counts.GetNonzeroElements()  # type: ignore[no-any-return]


def near_bits(molecule: Chem.Mol) -> tuple[Ints, Ints]:
    """Atoms, and the bits that each sets by itself and with its neighbours."""
    output = rdFingerprintGenerator.AdditionalOutput()
    output.AllocateBitInfoMap()
    _morgan(FINGERPRINT_BITS).GetFingerprint(molecule, additionalOutput=output)
    places = output.GetBitInfoMap().items()
    atoms, bits = np.array([(a, bit) for bit, all_ in places for a, radius in all_ if radius < 2]).T
    return atoms, bits


def on_bits(molecule: Chem.Mol) -> Ints:
    return np.flatnonzero(fingerprint(molecule))


def tanimoto(a: Bools, b: Bools) -> Floats:
    """Similarity along the last axis."""
    return np.asarray((a & b).sum(-1) / np.maximum((a | b).sum(-1), 1))
