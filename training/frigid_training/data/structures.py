"""SMILES lists to tokenised SAFE strings with their formulas and fingerprints."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from joblib import Parallel, delayed
from rdkit import Chem, rdBase
from tqdm import tqdm

from frigid.chemistry import molecules
from frigid.denoiser import tokens
from frigid.files import replacing

Cuts = Literal["none", "brics"]
_CHUNK = 2000


class Structure(msgspec.Struct, frozen=True, array_like=True, gc=False):
    skeleton: str
    formula: str
    tokens: str  # Separated by spaces: a million lists of strings would take gigabytes.
    bits: bytes  # uint16 indices of the fingerprint's on bits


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
    """None unless `smiles` is one neutral molecule that the encoding can write."""
    molecule = molecules.parse_smiles(smiles)
    if molecule is None or "*" in smiles or not molecules.is_neutral_molecule(molecule):
        return None
    with rdBase.BlockLogs():
        text = to_safe(molecule, encoding.cuts)
        pieces = text and tokens.split(text, encoding.kind)
    if not pieces:
        return None
    return Structure(
        molecules.skeleton(molecules.inchikey(molecule)),
        str(molecules.formula_of(molecule)),
        " ".join(pieces),
        molecules.on_bits(molecule).astype("<u2").tobytes(),
    )


def _encode_chunk(chunk: Iterable[str], encoding: Encoding) -> list[Structure]:
    return [structure for smiles in chunk if (structure := encode(smiles, encoding))]


def encode_all(
    smiles: Sequence[str], encoding: Encoding, cache: Path, workers: int
) -> list[Structure]:
    """Encode in parallel, or read what an earlier run made of the same strings."""
    digest = hashlib.sha256("\n".join([repr(encoding), *smiles]).encode()).hexdigest()
    path = cache / f"structures-{digest[:16]}.msgpack"
    if not path.exists():
        chunks = [smiles[i : i + _CHUNK] for i in range(0, len(smiles), _CHUNK)]
        job = delayed(partial(_encode_chunk, encoding=encoding))
        done = Parallel(min(workers, len(chunks)) or 1, return_as="generator")(map(job, chunks))
        progress = tqdm(done, "Encoding structures", len(chunks), unit="chunk")
        with replacing(path) as partial_file:
            partial_file.write_bytes(msgspec.msgpack.encode([s for c in progress for s in c]))
    return msgspec.msgpack.decode(path.read_bytes(), type=list[Structure])
