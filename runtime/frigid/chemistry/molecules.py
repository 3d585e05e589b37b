"""What the product asks of RDKit: parsing, identity and fingerprints."""

import re
import threading
from contextlib import ExitStack
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors, rdMolHash
from rdkit.Chem.MolStandardize import rdMolStandardize

from frigid.arrays import Bools, Floats, Ints
from frigid.chemistry import salts
from frigid.chemistry.formula import Formula
from frigid.errors import InputError

FINGERPRINT_BITS = 4096
MAX_SMILES = 2000
ISOTOPE = re.compile(r"\[\d")  # in a SMILES
_SALT = re.compile(r"\.|[+-]\d?\]|\[(Li|Na|K|Ca|Mg|Zn|Ba|Ag)")
_CLEANUP = rdMolStandardize.CleanupParameters()
_USUAL_TAUTOMERS = """amide\t[O,S;H1:1][C:2]=[NH0:3]>>[*H0:1]=[C:2][NH1:3]
primary amide\t[O,S;H1:1][C:2]=[NH1:3]>>[*H0:1]=[C:2][NH2:3]
lactam\t[OH1:1][c:2]:[nH0X2:3]>>[OH0:1]=[c:2]:[nH1:3]
arylamine\t[NH0X2:1]=[c:2]:[nH1:3]>>[NH1:1]-[c:2]:[nH0:3]
far arylamine\t[NH0X2:1]=[c:2]:[a:3]:[c:4]:[nH1:5]>>[NH1:1]-[c:2]:[a:3]:[c:4]:[nH0:5]
far primary arylamine\t[NH1X2:1]=[c:2]:[a:3]:[c:4]:[nH1:5]>>[NH2:1]-[c:2]:[a:3]:[c:4]:[nH0:5]
primary arylamine\t[NH1X2:1]=[c:2]:[nH1:3]>>[NH2:1]-[c:2]:[nH0:3]
"""
_PROTONATED = Chem.MolFromSmarts("[+;!H0]")
_VALENCE_CHECKS = Chem.SanitizeFlags.SANITIZE_PROPERTIES | Chem.SanitizeFlags.SANITIZE_KEKULIZE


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
    if not smiles.isascii():  # RDKit would drop such characters at either end without a word.
        return None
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


def smiles_of_inchi(inchi: str) -> str | None:
    """The SMILES of the usual tautomer. An InChI alone would give amides as imidic acids."""
    if not inchi.isascii() or len(inchi) > 2 * MAX_SMILES:
        return None
    with QUIET:
        molecule = Chem.MolFromInchi("InChI=" + inchi.removeprefix("InChI="))  # type: ignore[no-untyped-call]
        if molecule is None:
            return None
        usual = rdMolStandardize.NormalizerFromData(_USUAL_TAUTOMERS, _CLEANUP).normalize(molecule)
        Chem.SanitizeMol(usual, catchErrors=True)
        smiles = Chem.MolToSmiles(usual)
    return smiles if parse_smiles(smiles) else Chem.MolToSmiles(molecule)


class Parent(NamedTuple):
    """What a listed structure is measured as. A permanent cation has the ion's formula."""

    formula: str
    smiles: str
    is_part: bool = False  # of a mixture, so that the list's name is not its own


def parents_of(smiles: str) -> list[Parent]:
    """A listed structure without counter-ions, solvents and the charges that protons make.

    Raises `InputError` with the reason if it cannot be used.
    """
    if "*" in smiles:
        raise InputError("it has an R group or a repeating unit")
    if ISOTOPE.search(smiles):
        raise InputError("it has an isotope label")
    if not _SALT.search(smiles) and (plain := _parse_quickly(smiles)) is not None:
        return [Parent(_formula_text(plain), smiles)]
    with QUIET:
        compounds = salts.compounds_in(require_smiles(smiles))
    forms = [compound for compound in compounds if Chem.GetFormalCharge(compound) in (0, 1)]
    cations = [compound for compound in forms if Chem.GetFormalCharge(compound)]
    forms += [salt for salt in map(salts.inner_salt, cations) if salt is not None]
    if not forms:
        raise InputError(f"it has a permanent charge of {Chem.GetFormalCharge(compounds[0]):+}")
    return [Parent(_formula_text(m), Chem.MolToSmiles(m), len(compounds) > 1) for m in forms]


def _parse_quickly(smiles: str) -> Chem.Mol | None:
    """Parse and check a SMILES, but perceive neither aromaticity nor stereochemistry."""
    if not 0 < len(smiles) <= MAX_SMILES or not smiles.isascii():
        return None
    with QUIET:
        molecule: Chem.Mol | None = Chem.MolFromSmiles(smiles, sanitize=False)
        if molecule is None or Chem.SanitizeMol(molecule, _VALENCE_CHECKS, catchErrors=True):
            return None
    return molecule


def is_compound(molecule: Chem.Mol) -> bool:
    """Whether it is one neutral molecule or one permanent cation, which has no proton to lose."""
    charge = Chem.GetFormalCharge(molecule)
    is_permanent = charge == 1 and not molecule.HasSubstructMatch(_PROTONATED)
    return (charge == 0 or is_permanent) and len(Chem.GetMolFrags(molecule)) == 1


def written_order(molecule: Chem.Mol) -> list[int]:
    """The molecule's atoms in the order of the SMILES that was last made of it."""
    return list(molecule.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"])


def formula_of(molecule: Chem.Mol) -> Formula:
    """Atom counts, whatever the charge."""
    return _parsed(rdMolDescriptors.CalcMolFormula(molecule))


@lru_cache(maxsize=256)
def _parsed(text: str) -> Formula:
    return Formula.parse(re.split(r"[+-]", text)[0])


def _formula_text(molecule: Chem.Mol) -> str:
    """RDKit puts hydrogen first even without carbon."""
    text = rdMolDescriptors.CalcMolFormula(molecule).removesuffix("+")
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
    """A key that all tautomers of a molecule share, keto and enol forms included."""
    return rdMolHash.MolHash(molecule, rdMolHash.HashFunction.HetAtomTautomerv2)


@cache
def _morgan(bits: int) -> rdFingerprintGenerator.FingerprintGenerator64:
    return rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=bits)


def fingerprint(molecule: Chem.Mol, bits: int = FINGERPRINT_BITS) -> Bools:
    """Morgan fingerprint of radius 2."""
    return np.asarray(_morgan(bits).GetFingerprintAsNumPy(molecule), dtype=bool)


def environments(molecule: Chem.Mol) -> dict[int, int]:
    """How often the molecule has each Morgan environment, by RDKit's unfolded identifier."""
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
