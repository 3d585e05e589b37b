"""SMILES lists to tokenised SAFE strings with their formulas and fingerprints."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from rdkit import Chem, rdBase

from frigid.arrays import Bools
from frigid.chemistry import molecules
from frigid.networks.denoiser import tokens
from frigid_training.data.caching import cached_chunks
from frigid_training.recipe import Cuts

_CHUNK = 2000


class Structure(msgspec.Struct, frozen=True, array_like=True, gc=False):
    skeleton: str
    formula: str
    tokens: str  # Separated by spaces: a million lists of strings would take gigabytes.
    bits: bytes  # uint16 indices of the fingerprint's on bits
    rooted: str  # the tokens when it is written from a random atom, or nothing

    @property
    def smiles(self) -> str:
        return tokens.HYDROGENS.sub("", self.tokens).replace(" ", "")

    @property
    def fingerprint(self) -> Bools:
        dense = np.zeros(molecules.FINGERPRINT_BITS, dtype=bool)
        dense[np.frombuffer(self.bits, "<u2")] = True
        return dense


@dataclass(frozen=True)
class Encoding:
    cuts: Cuts
    kind: tokens.TokenKind


def to_safe(molecule: Chem.Mol, cuts: Cuts) -> str | None:
    smiles = Chem.MolToSmiles(molecule, isomericSmiles=False)
    if cuts == "none":
        return smiles  # Uncut SAFE is plain SMILES, which RDKit writes far sooner than safe-mol.
    import safe  # Takes seconds, in every worker.

    try:
        return str(safe.SAFEConverter("brics").encoder(smiles, canonical=True, allow_empty=True))
    except (safe.SAFEEncodeError, ValueError):
        return None


def encode(smiles: str, encoding: Encoding) -> Structure | None:
    """The structure's tokens and bits, or None unless it is one compound that fits."""
    molecule = molecules.parse_smiles(smiles)
    if molecule is None or "*" in smiles or not molecules.is_compound(molecule):
        return None
    with rdBase.BlockLogs():
        text = to_safe(molecule, encoding.cuts)
        pieces = text and tokens.split(text, encoding.kind)
    if not pieces:
        return None
    skeleton = molecules.skeleton_of(molecule)
    root = zlib.crc32(skeleton.encode()) % molecule.GetNumAtoms()
    return Structure(
        skeleton,
        str(molecules.formula_of(molecule)),
        " ".join(pieces),
        molecules.on_bits(molecule).astype("<u2").tobytes(),
        _from_atom(molecule, root) if encoding == Encoding("none", "atom") else "",
    )


def _from_atom(molecule: Chem.Mol, root: int) -> str:
    smiles = Chem.MolToSmiles(molecule, isomericSmiles=False, rootedAtAtom=root)
    written = Chem.RenumberAtoms(molecule, molecules.written_order(molecule))
    return " ".join(tokens.split(smiles, "atom", written) or ())


def encode_all(smiles: Sequence[str], encoding: Encoding, cache: Path) -> list[Structure]:
    return cached_chunks(_encode_chunk, smiles, (encoding,), cache, "Encoding structures", _CHUNK)


def _encode_chunk(chunk: Iterable[str], encoding: Encoding) -> list[Structure]:
    return [structure for smiles in chunk if (structure := encode(smiles, encoding))]
