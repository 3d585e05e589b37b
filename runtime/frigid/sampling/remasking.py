"""From blame on atoms to masked copies of a candidate's tokens."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from frigid.arrays import Floats
from frigid.networks.denoiser import tokens
from frigid.networks.denoiser.vocabulary import MASK, Vocabulary

_BEFORE, _AFTER = (0, 4), (3, 10)  # how far a span reaches from its token, in atoms
_TO_THE_END = 0.5  # the share of spans that leave nothing on their right
_STRETCH = 2  # tokens, either way


def token_chances(pieces: Sequence[str], atom_chances: Floats) -> Floats:
    """Each token's chance to be masked, from its atom's. That of [CLS] and [SEP] is 0."""
    return np.pad(atom_chances[tokens.atom_of_each(pieces)], 1)


def mask_tokens(ids: list[int], chances: Floats, rng: np.random.Generator) -> list[int]:
    """Mask each token by its own chance, as the authors do. Without any blame, mask them all."""
    if not chances.any():
        return [ids[0], *[MASK] * (len(ids) - 2), ids[-1]]
    masked: list[int] = np.where(rng.random(len(ids)) < chances, MASK, ids).tolist()
    return masked


def mask_span(ids: list[int], chances: Floats, atoms: int, rng: np.random.Generator) -> list[int]:
    """Mask one span around a token. Scattered masks would leave the formula little choice."""
    last, per_atom = len(ids) - 1, (len(ids) - 2) / atoms
    centre = int(rng.choice(len(ids), p=chances / chances.sum()))
    start = max(1, centre - round(per_atom * int(rng.integers(*_BEFORE))))
    end = min(last, centre + round(per_atom * int(rng.integers(*_AFTER))))
    end = last if rng.random() < _TO_THE_END else end
    # With a token for each atom, the formula fixes the length.
    stretch = int(rng.integers(-_STRETCH, _STRETCH + 1)) * (per_atom > 1)
    return [*ids[:start], *[MASK] * max(1, end - start + stretch), *ids[end:]]


def mask_from_far_end(
    molecule: Chem.Mol, blame: Floats, vocabulary: Vocabulary, rng: np.random.Generator
) -> list[int]:
    """Write the molecule from far away from a blamed atom, and mask all from near that atom on.

    The denoiser reads from the left, so it sees all that is kept before it draws the rest.
    """
    centre = int(np.argmax(blame + rng.gumbel(size=len(blame))))
    distance = Chem.GetDistanceMatrix(molecule)[centre]
    root = int(np.argmax(distance / 2 + rng.gumbel(size=len(blame))))
    ids, atoms = vocabulary.spell_from(molecule, root)
    start = max(2, 1 + atoms.index(centre) - int(rng.integers(*_BEFORE)))
    return [*ids[:start], *[MASK] * (len(ids) - 1 - start), ids[-1]]
