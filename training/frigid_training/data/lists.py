"""Files with one item a line: SMILES lists and InChIKeys to exclude."""

import random
from collections.abc import Iterable
from pathlib import Path

from frigid.chemistry.molecules import skeleton
from frigid.files import reading


def first_column(path: Path) -> list[str]:
    with reading(path) as lines:
        return [line.split()[0] for line in lines if line.strip()]


def read_smiles(path: Path, limit: int | None) -> list[str]:
    """All of the list or, since lists are often sorted, a fixed random `limit` of it."""
    smiles = first_column(path)
    if limit is None or limit >= len(smiles):
        return smiles
    return random.Random(0).sample(smiles, limit)


def read_excluded(paths: Iterable[Path]) -> set[str]:
    return {
        skeleton(key.upper().removeprefix("INCHIKEY=")) for p in paths for key in first_column(p)
    }
