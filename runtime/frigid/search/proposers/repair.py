"""The samples that nearly have the formula, brought to it by small changes."""

from rdkit import Chem

from frigid.chemistry.edits import repair_nearest
from frigid.search.state import Search

_MOST = 8
_CATIONS = {"N": "C[N+](C)(C)C", "P": "C[P+](C)(C)C", "S": "C[S+](C)C", "O": "C[O+](C)C"}


async def propose(search: Search) -> None:
    """Repair near misses. If the pool stays empty, molecules are built up from a small one."""
    smallest = ["C"]
    if search.formula.charge:
        smallest = [smiles for element, smiles in _CATIONS.items() if search.formula[element]]
    for starts in search.near_misses, list(map(Chem.MolFromSmiles, smallest)):
        repaired = repair_nearest(starts, search.formula, _MOST, search.rng)
        await search.pool.add_best(repaired, "repair", _MOST, search.model.ranker.weights)
        if search.pool:
            break
