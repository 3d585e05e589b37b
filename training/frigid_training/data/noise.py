"""True fingerprints made as wrong as MIST's.

Each example copies the error *counts* of one real validation prediction: how many true and false
bits reached each level. *Which* bits those are follows MIST's biases. It finds, and invents, the
bits that are common among its training compounds and among molecules like this one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from frigid.arrays import Bools, Floats, Ints
from frigid.backends.limits import MAX_BITS
from frigid.networks.denoiser.conditioning import bit_levels
from frigid_training.data.corpus import LengthBucket

_WINDOW = 400  # Neighbours are sought this far along a bucket, either way.
_STRATA = 8
_TRIED = 96
_NEIGHBOURS = 6
# Log-odds that MIST reports a bit, per unit of its log frequency and of its log neighbour share.
# From logistic regressions on the starter's validation predictions.
_TRUE_BIT_WEIGHTS = (0.4, 0.55)
_FALSE_BIT_WEIGHTS = (0.85, 0.75)


@dataclass(frozen=True)
class FingerprintNoise:
    # [predictions, levels]: the bits at or above each level, as shares of the number of true bits.
    # Those with the fewest bits come first.
    hits: Floats
    misses: Floats
    frequency: Floats  # [bits], among MIST's training compounds

    @classmethod
    def measure(
        cls, predicted: Floats, truth: Bools, thresholds: Sequence[float], frequency: Floats
    ) -> Self:
        reached = bit_levels(predicted, thresholds)[:, None] > np.arange(len(thresholds))[:, None]
        size = truth.sum(axis=1, keepdims=True)
        hits, misses = ((reached & kind[:, None]).sum(-1) / size for kind in (truth, ~truth))
        order = np.argsort(hits[:, 0] + misses[:, 0])
        return cls(hits[order], misses[order], frequency)

    def apply(
        self, bucket: LengthBucket, rows: Ints, clean_share: float, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Bits and their levels, [rows, bits] each, padded with level 0."""
        truth = unpack(bucket.fingerprints[rows]).astype(bool)
        common = np.log(self.frequency, dtype=np.float32)
        near = np.log(neighbour_share(bucket, rows, rng) + 0.02)
        gumbel = -np.log(rng.standard_exponential(truth.shape, dtype=np.float32) + 1e-9)
        true, false = (
            a * common + b * near + gumbel for a, b in (_TRUE_BIT_WEIGHTS, _FALSE_BIT_WEIGHTS)
        )

        # A batch copies predictions with about as many bits, to spare padding.
        place = (rng.integers(_STRATA) + rng.random(len(rows))) / _STRATA
        copied = (place * len(self.hits)).astype(int)
        clean = rng.random((len(rows), 1)) < clean_share
        size = truth.sum(axis=1, keepdims=True)
        parts = [
            _grade(np.where(truth, true, -np.inf), np.where(clean, 1, self.hits[copied]) * size),
            _grade(np.where(truth, -np.inf, false), np.where(clean, 0, self.misses[copied]) * size),
        ]
        bits, levels = (np.concatenate(columns, axis=1) for columns in zip(*parts, strict=True))
        return strongest_first(bits, levels)


def strongest_first(bits: Ints, levels: Ints) -> tuple[Ints, Ints]:
    """Both in order of level, without most of the padding."""
    # Few distinct shapes let PyTorch reuse its matrix kernels.
    width = np.clip(-(-np.count_nonzero(levels, axis=1).max() // 16) * 16, 16, MAX_BITS)
    order = np.argsort(-levels, axis=1, kind="stable")[:, :width]
    return np.take_along_axis(bits, order, 1), np.take_along_axis(levels, order, 1)


def unpack(fingerprints: Ints) -> Ints:
    return np.unpackbits(fingerprints.view(np.uint8), axis=-1)


def neighbour_share(bucket: LengthBucket, rows: Ints, rng: np.random.Generator) -> Floats:
    """[rows, bits]: the share of a few similar molecules, of like formula, that has each bit."""
    near = rows[:, None] + rng.integers(-_WINDOW, _WINDOW + 1, (len(rows), _TRIED))
    own, others = bucket.fingerprints[rows, None], bucket.fingerprints[near % len(bucket.weight)]
    similarity = np.bitwise_count(own & others).sum(-1) / np.bitwise_count(own | others).sum(-1)
    nearest = np.argsort(-(similarity % 1), axis=1)[:, :_NEIGHBOURS]  # 1 is the molecule itself.
    counts = unpack(others[np.arange(len(rows))[:, None], nearest]).sum(axis=1, dtype=np.uint8)
    return np.asarray(counts / np.float32(_NEIGHBOURS))


def _grade(appeal: Floats, quota: Floats) -> tuple[Ints, Ints]:
    """Give levels to the bits with the highest scores, with `quota[:, k]` of them above level k."""
    quota = quota.round()
    width = int(np.clip(quota.max() + 16, 16, MAX_BITS))
    bits = torch.from_numpy(appeal).topk(width).indices.numpy()
    return bits, (np.arange(width)[:, None] < quota[:, None]).sum(-1)
