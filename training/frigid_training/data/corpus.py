"""The denoiser's training molecules, as arrays."""

import logging
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from frigid.arrays import Array, Floats, Ints, Rows
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.networks.denoiser.vocabulary import ANY_ROOT, SPECIAL, UNK, Vocabulary
from frigid_training.data.structures import Structure
from frigid_training.recipe import DenoiserRecipe

log = logging.getLogger(__name__)

Source = tuple[Sequence[Structure], float]  # molecules, and their share of the examples

_TOKENS_PER_ELEMENT = 12


@dataclass(frozen=True)
class LengthBucket(Rows):
    """Molecules with the same number of tokens, sorted so that like formulas stand together."""

    tokens: Ints  # [molecules, length]
    formulas: Ints  # [molecules, elements]
    fingerprints: Ints  # [molecules, 64], packed into uint64
    weight: Floats  # [molecules]
    skeletons: Array  # [molecules], of text


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    buckets: list[LengthBucket]

    def __len__(self) -> int:
        return sum(len(bucket) for bucket in self.buckets)

    def only(self, skeletons: Container[str]) -> "Corpus":
        buckets = (
            bucket[np.flatnonzero([key in skeletons for key in bucket.skeletons.tolist()])]
            for bucket in self.buckets
        )
        return Corpus(self.vocabulary, [bucket for bucket in buckets if len(bucket)])


def draw_structures(
    sources: Sequence[Source], count: int, rng: np.random.Generator
) -> list[Structure]:
    """Distinct structures in random order, with each list's share until that list runs out."""
    everything = [structure for structures, _ in sources for structure in structures]
    weight = np.concatenate([np.full(len(found), share / len(found)) for found, share in sources])
    order = np.argsort(rng.exponential(1 / weight))
    return list({everything[i].skeleton: everything[i] for i in order.tolist()}.values())[:count]


def build_corpus(sources: Sequence[Source], recipe: DenoiserRecipe, max_heavy_atoms: int) -> Corpus:
    elements = recipe.network.elements

    @cache
    def counts(text: str) -> Ints | None:
        formula = Formula.parse(text)
        covered = set(formula.elements) <= set(elements) and formula.heavy_atoms <= max_heavy_atoms
        return formula.counts(elements) if covered else None

    kept: list[tuple[Structure, float]] = []
    for structures, share in sources:
        usable = [s for s in structures if counts(s.formula) is not None]
        kept += [(structure, share / len(usable)) for structure in usable]
    vocabulary = _vocabulary([structure for structure, _ in kept], recipe)

    by_length = defaultdict(list)
    for structure, weight in kept:
        ids = vocabulary.encode(structure.tokens.split())
        if UNK not in ids and len(ids) <= recipe.network.max_length:
            by_length[len(ids)].append((ids, counts(structure.formula), structure, weight))
    buckets = [_bucket(*zip(*rows, strict=True)) for _, rows in sorted(by_length.items())]
    corpus = Corpus(vocabulary, buckets)
    if not buckets:
        raise InputError("no structure is usable: check the SMILES lists and the recipe's limits")
    log.info("Using %d of %d structures", len(corpus), sum(len(s) for s, _ in sources))
    return corpus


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


def _bucket(
    ids: Sequence[list[int]],
    counts: Sequence[Ints],
    structures: Sequence[Structure],
    weight: Sequence[float],
) -> LengthBucket:
    formulas = np.stack(counts)
    bucket = LengthBucket(
        np.array(ids, np.int32),
        formulas,
        np.stack([np.packbits(structure.fingerprint) for structure in structures]).view(np.uint64),
        np.array(weight),
        np.array([structure.skeleton for structure in structures]),
    )
    return bucket[np.lexsort(formulas.T)]  # The last, rarest elements count most.
