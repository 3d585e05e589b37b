"""Token sequences to molecules."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from frigid.chemistry import molecules
from frigid.networks.denoiser.tokens import SYMBOL
from frigid.networks.denoiser.vocabulary import is_ring_label


@dataclass(frozen=True)
class Sample:
    ids: Sequence[int]
    log_likelihood: float  # under the denoiser


def decode_strictly(safe: str) -> Chem.Mol | None:
    """One closed-shell molecule or permanent cation, exactly as written."""
    molecule = molecules.parse_smiles(safe)
    if molecule is None or not molecules.is_compound(molecule):
        return None
    # Only an atom in brackets can be a radical.
    atoms = molecule.GetAtoms() if "[" in safe else ()
    return None if any(atom.GetNumRadicalElectrons() for atom in atoms) else molecule


def decode_leniently(safe: str) -> Chem.Mol | None:
    """The published repair: drop bad fragments, cap open bonds, keep the largest molecule."""
    sound = [piece for piece in safe.split(".") if not piece or _cap(piece) is not None]
    if (molecule := _cap(".".join(sound))) is None:
        return None
    try:
        with molecules.QUIET:
            smiles = rdMolStandardize.StandardizeSmiles(Chem.MolToSmiles(molecule))
    except (ValueError, RuntimeError):
        return None
    return molecules.parse_smiles(max(reversed(smiles.split(".")), key=len))


def _cap(safe: str) -> Chem.Mol | None:
    """End each open ring label in hydrogen or, on a multiple bond, in carbon."""
    uses = Counter(filter(is_ring_label, SYMBOL.findall(safe)))
    caps = [f"*{label}" for label, count in uses.items() if count % 2]
    if (molecule := molecules.parse_smiles(".".join([safe, *caps]))) is None:
        return None
    for (index,) in molecule.GetSubstructMatches(_MULTIPLY_BONDED_CAP):
        molecule.GetAtomWithIdx(index).SetAtomicNum(6)
    return molecules.parse_smiles(re.sub(r"\[?\*\]?", "[H]", Chem.MolToSmiles(molecule)))


_MULTIPLY_BONDED_CAP = Chem.MolFromSmarts("[#0;D1;$(*=,#*)]")
