"""The molecules that the networks learn from, as one table."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Ints
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.networks.denoiser.vocabulary import ANY_ROOT, PAD, SPECIAL, UNK, Vocabulary
from frigid_training.data.structures import Structure
from frigid_training.data.tables import Table, on_device, take
from frigid_training.recipe import DenoiserRecipe

log = logging.getLogger(__name__)

Source = tuple[Sequence[Structure], float]  # molecules, and their share of the examples

_TOKENS_PER_ELEMENT = 12


@dataclass(frozen=True)
class Corpus:
    """Molecules by their number of tokens, and then so that like formulas stand together.

    The columns are `tokens` and `rooted`, both padded; `length`; `formula`; `fingerprint`, in
    packed bits; `weight`; and `index`, by which the molecule's spectra are found.
    """

    vocabulary: Vocabulary
    table: Table

    def __len__(self) -> int:
        return len(self.table["weight"])

    @cached_property
    def by_length(self) -> dict[int, Table]:
        lengths, counts = torch.unique_consecutive(self.table["length"], return_counts=True)
        ranges = pairwise([0, *counts.cumsum(0).tolist()])
        parts = (take(self.table, slice(*bounds)) for bounds in ranges)
        return dict(zip(lengths.tolist(), parts, strict=True))

    def only(self, rows: Tensor) -> "Corpus":
        """Those rows, which must be in order. They are indexed afresh."""
        index = torch.arange(len(rows), device=rows.device)
        return Corpus(self.vocabulary, take(self.table, rows) | {"index": index})


def unpack(fingerprints: Tensor) -> Tensor:
    """[..., bytes] to booleans [..., bits], as `np.unpackbits` gives them."""
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=fingerprints.device)
    return (fingerprints[..., None] >> shifts & 1).flatten(-2).bool()


def draw_structures(
    sources: Sequence[Source], count: int, rng: np.random.Generator
) -> list[Structure]:
    """Distinct structures in random order, with each list's share until that list runs out."""
    everything = [structure for structures, _ in sources for structure in structures]
    weight = np.concatenate([np.full(len(found), share / len(found)) for found, share in sources])
    order = np.argsort(rng.exponential(1 / weight))
    return list({everything[i].skeleton: everything[i] for i in order.tolist()}.values())[:count]


def build_corpus(sources: Sequence[Source], recipe: DenoiserRecipe, max_heavy_atoms: int) -> Corpus:
    """A structure that several lists hold is one row, with the sum of their weights."""

    @cache
    def is_covered(text: str) -> bool:
        formula = Formula.parse(text)
        is_small = formula.heavy_atoms <= max_heavy_atoms
        return is_small and set(formula.elements) <= set(recipe.network.elements)

    distinct: dict[str, Structure] = {}
    weights: dict[str, float] = {}
    for structures, share in sources:
        usable = [structure for structure in structures if is_covered(structure.formula)]
        for structure in usable:
            distinct.setdefault(structure.skeleton, structure)
            weights[structure.skeleton] = weights.get(structure.skeleton, 0) + share / len(usable)
    kept = list(distinct.values())
    vocabulary = _vocabulary(kept, recipe)
    corpus = tabulate(kept, list(weights.values()), vocabulary, recipe.network.max_length)
    log.info("Using %d structures of %d listed", len(corpus), sum(len(s) for s, _ in sources))
    return corpus


def tabulate(
    structures: Sequence[Structure | None],
    weights: Sequence[float],
    vocabulary: Vocabulary,
    max_length: int,
) -> Corpus:
    """The structures that the vocabulary can spell, each with its index among those given."""

    @cache
    def counts(formula: str) -> Ints:
        return Formula.parse(formula).counts(vocabulary.elements)

    def padded(ids: list[int]) -> Ints:
        return np.array(ids + [PAD] * (max_length - len(ids)), np.int16)

    def row(index: int, structure: Structure) -> dict[str, object] | None:
        ids, rooted = (vocabulary.encode(s.split()) for s in (structure.tokens, structure.rooted))
        if UNK in ids or len(ids) > max_length:
            return None
        rooted[0] = vocabulary.ids.get(ANY_ROOT, UNK)
        return {
            "tokens": padded(ids),
            "rooted": padded(ids if UNK in rooted or len(rooted) != len(ids) else rooted),
            "length": len(ids),
            "formula": counts(structure.formula),
            "fingerprint": np.packbits(structure.fingerprint),
            "weight": weights[index],
            "index": index,
        }

    rows = [made for i, s in enumerate(structures) if s and (made := row(i, s))]
    if not rows:
        raise InputError("no structure is usable: check the SMILES lists and the recipe's limits")
    columns = {name: np.array([one[name] for one in rows]) for name in rows[0]}
    order = np.lexsort([*columns["formula"].T, columns["length"]])  # Later keys count most.
    return Corpus(vocabulary, on_device({name: column[order] for name, column in columns.items()}))


def _vocabulary(structures: Sequence[Structure], recipe: DenoiserRecipe) -> Vocabulary:
    """The commonest tokens, after the commonest few of each element, so that none is left out."""
    seen: Counter[str] = Counter()
    for structure in structures:
        seen.update(structure.tokens.split())
    everything = Vocabulary([token for token, _ in seen.most_common()], recipe.network.elements)
    reserved = [
        everything.tokens[i]
        for column in everything.atoms.T
        for i in np.flatnonzero(column)[:_TOKENS_PER_ELEMENT]
    ]
    special = [*SPECIAL, ANY_ROOT] if recipe.any_root_share else SPECIAL
    ordered = list(dict.fromkeys([*special, *reserved, *everything.tokens]))
    return Vocabulary(ordered[: recipe.vocabulary_size], recipe.network.elements)
