"""The substructure that the leading candidates share."""

from collections.abc import Sequence

from rdkit import Chem

_FEWEST_ATOMS = 3


def shared_substructure(smiles: Sequence[str]) -> str:
    """SMARTS for a connected part of the first that all of them have, or "" for hardly any.

    It is grown greedily, a whole ring or a chain atom at a time, so a larger one may exist.
    """
    first, *others = map(Chem.MolFromSmiles, smiles)
    rings = [frozenset(ring) for ring in first.GetRingInfo().AtomRings()]
    chain = [frozenset([atom.GetIdx()]) for atom in first.GetAtoms() if not atom.IsInRing()]
    bonded = [{n.GetIdx() for n in atom.GetNeighbors()} for atom in first.GetAtoms()]

    def smarts(atoms: frozenset[int]) -> str:
        return Chem.MolFragmentToSmiles(first, sorted(atoms))

    def is_shared(atoms: frozenset[int]) -> bool:
        pattern = Chem.MolFromSmarts(smarts(atoms))
        return all(other.HasSubstructMatch(pattern) for other in others)

    parts: list[frozenset[int]] = []
    for seed in (*rings, *chain):
        if any(seed <= part for part in parts) or not is_shared(seed):
            continue
        part, untried = seed, [*rings, *chain]
        # A piece that fails once would fail with any larger part too.
        while piece := next((p for p in untried if any(bonded[a] & part for a in p - part)), None):
            untried.remove(piece)
            if is_shared(part | piece):
                part |= piece
        parts.append(part)
    largest = max(parts, key=len, default=frozenset())
    return smarts(largest) if len(largest) >= _FEWEST_ATOMS else ""
