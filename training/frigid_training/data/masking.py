"""The denoiser's batches: masked tokens, with the formula and a noisy fingerprint."""

from dataclasses import dataclass

import numpy as np
import torch
from rdkit import Chem
from torch import Tensor

from frigid.arrays import Array, Bools, Floats, Ints
from frigid.networks.denoiser.vocabulary import MASK, PAD, UNK, Vocabulary
from frigid_training.data.corpus import Corpus, LengthBucket
from frigid_training.data.noise import FingerprintNoise
from frigid_training.data.predicted import PredictedFingerprints
from frigid_training.recipe import DenoiserRecipe


def mask_at_random(tokens: Ints, time_power: float, rng: np.random.Generator) -> dict[str, Array]:
    """Mask a share t of each sequence, with t spread evenly over the batch."""
    size, length = len(tokens), tokens.shape[1] - 2
    masks = np.ceil((np.arange(size) + rng.random(size)) / size * length).clip(1)
    masked = rng.random((size, length)).argsort(axis=1) < masks[:, None]
    return masked_batch(tokens, np.pad(masked, ((0, 0), (1, 1))), (masks / length) ** -time_power)


def masked_batch(tokens: Ints, masked: Bools, weight: Floats) -> dict[str, Array]:
    """The inputs and targets of the loss, given a weight for each sequence."""
    return {
        "tokens": np.where(masked, MASK, tokens),
        "wanted": np.flatnonzero(masked),
        "target": tokens[masked],
        "weight": (weight[np.nonzero(masked)[0]] / (tokens != PAD).sum()).astype(np.float32),
    }


def mask_each_suffix(tokens: Ints) -> dict[str, Array]:
    """A batch in which an ordered network learns every step of unmasking from the left."""
    target = tokens[:, 1:-1].flatten()
    weight = np.full(len(target), 1 / len(target), dtype=np.float32)
    return {"tokens": tokens, "target": target, "weight": weight}


def from_random_atom(tokens: Ints, vocabulary: Vocabulary, rng: np.random.Generator) -> Ints:
    """The same molecule written from a random atom, if the vocabulary has the tokens for that."""
    molecule = Chem.MolFromSmiles(vocabulary.decode(tokens))
    ids, _ = vocabulary.spell_from(molecule, int(rng.integers(molecule.GetNumAtoms())))
    return tokens if UNK in ids or len(ids) != len(tokens) else np.array(ids)


@dataclass(frozen=True)
class MoleculeBatches:
    """The denoiser's batches. Each comes from one length bucket, and so needs no padding."""

    corpus: Corpus
    fingerprints: FingerprintNoise | PredictedFingerprints
    recipe: DenoiserRecipe

    def __call__(self, rng: np.random.Generator) -> list[dict[str, Tensor]]:
        buckets, batches = self.corpus.buckets, self.recipe.batches_per_step
        share = np.cumsum([bucket.weight.sum() * bucket.tokens.shape[1] for bucket in buckets])
        # Spread both the lengths and the kinds of mask evenly over a step.
        length, kind = (np.arange(batches) + rng.random((2, batches))) / batches
        chosen = np.searchsorted(share, length * share[-1])
        by_prefix = rng.permutation(kind) < self.recipe.prefix_share
        return [self._batch(buckets[i], p, rng) for i, p in zip(chosen, by_prefix, strict=True)]

    def _batch(
        self, bucket: LengthBucket, by_prefix: bool, rng: np.random.Generator
    ) -> dict[str, Tensor]:
        recipe, length = self.recipe, bucket.tokens.shape[1]
        is_doubled = by_prefix and not recipe.network.predicts_next
        size = max(2, recipe.batch_tokens // (2 * (length - 2) if is_doubled else length))
        rows = rng.choice(len(bucket.weight), size, p=bucket.weight / bucket.weight.sum())
        tokens = bucket.tokens[rows].astype(np.int64)
        for row in np.flatnonzero(rng.random(size) < recipe.any_root_share):
            tokens[row] = from_random_atom(tokens[row], self.corpus.vocabulary, rng)
        batch = (
            mask_each_suffix(tokens)
            if by_prefix
            else mask_at_random(tokens, recipe.time_power, rng)
        )
        bits, levels = self.fingerprints.apply(bucket, rows, recipe.clean_share, rng)
        batch |= {"formula": bucket.formulas[rows], "bits": bits, "levels": levels}
        return {name: torch.from_numpy(array) for name, array in batch.items()}
