"""The denoiser's batches: masked tokens, with the formula, a fingerprint and peaks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Floats
from frigid.backends.limits import MAX_BITS
from frigid.networks.denoiser.vocabulary import MASK, PAD
from frigid_training.data.corpus import Corpus, unpack
from frigid_training.data.peak_tables import rows_of
from frigid_training.data.predicted import Predictions
from frigid_training.data.tables import Table, draw_evenly, draw_rows, take
from frigid_training.recipe import DenoiserRecipe

_BIT_MULTIPLE = 16  # Few distinct shapes let PyTorch reuse its matrix kernels.
_WHOLE_FINGERPRINTS = 0.9  # of a batch. The others lose their weakest bits, to spare padding.


def mask_at_random(tokens: Tensor, time_power: float) -> Table:
    """Mask a share t of each sequence, with t spread evenly over the batch."""
    size, length, device = len(tokens), tokens.shape[1] - 2, tokens.device
    share = (torch.arange(size, device=device) + torch.rand(size, device=device)) / size
    masks = (share * length).ceil().clamp(min=1)
    masked = torch.rand(size, length, device=device).argsort(dim=1) < masks[:, None]
    masked = torch.nn.functional.pad(masked, (1, 1))
    return masked_batch(tokens, masked, (masks / length) ** -time_power)


def masked_batch(tokens: Tensor, masked: Tensor, weight: Tensor) -> Table:
    """The inputs and targets of the loss, given a weight for each sequence."""
    wanted = masked.flatten().nonzero()[:, 0]
    return {
        "tokens": torch.where(masked, MASK, tokens),
        "wanted": wanted,
        "target": tokens.flatten()[wanted],
        "weight": weight[wanted // tokens.shape[1]].float() / (tokens != PAD).sum(),
    }


def mask_each_suffix(tokens: Tensor) -> Table:
    """A batch in which an ordered network learns every step of unmasking from the left."""
    target = tokens[:, 1:-1].flatten()
    weight = torch.full(target.shape, 1 / len(target), device=tokens.device)
    return {"tokens": tokens, "target": target, "weight": weight}


@dataclass(frozen=True)
class Molecules:
    corpus: Corpus
    predictions: Predictions | None  # Without any, the fingerprints are the true ones.

    @cached_property
    def tokens_by_length(self) -> Floats:
        parts = self.corpus.by_length.items()
        return np.array([length * part["weight"].sum().item() for length, part in parts])


@dataclass(frozen=True)
class MoleculeBatches:
    """The molecules of a batch are of one length, and so need no padding."""

    recipe: DenoiserRecipe
    molecules: Molecules
    measured: Molecules | None = None  # These give the recipe's share of the batches.

    def __call__(self, rng: np.random.Generator) -> list[Table]:
        count, molecules = self.recipe.batches_per_step, self.molecules
        if self.measured and rng.random() < self.recipe.measured_share:
            molecules = self.measured
        lengths = list(molecules.corpus.by_length)
        chosen = draw_evenly(molecules.tokens_by_length, count, rng)
        shares = np.array([1 - self.recipe.prefix_share, self.recipe.prefix_share])
        by_prefix = rng.permutation(draw_evenly(shares, count, rng)).astype(bool)
        return [
            self._batch(molecules, lengths[i], is_by_prefix)
            for i, is_by_prefix in zip(chosen, by_prefix, strict=True)
        ]

    def _batch(self, molecules: Molecules, length: int, by_prefix: bool) -> Table:
        recipe, alike = self.recipe, molecules.corpus.by_length[length]
        is_doubled = by_prefix and not recipe.network.predicts_next
        size = max(2, recipe.batch_tokens // (2 * (length - 2) if is_doubled else length))
        drawn = take(alike, draw_rows(alike["weight"], size))
        is_rooted = _chance(drawn, recipe.any_root_share)
        tokens = torch.where(is_rooted, drawn["rooted"], drawn["tokens"])[:, :length].long()
        batch = mask_each_suffix(tokens) if by_prefix else mask_at_random(tokens, recipe.time_power)
        return batch | {"formula": drawn["formula"]} | self._evidence(drawn, molecules.predictions)

    def _evidence(self, drawn: Table, predictions: Predictions | None) -> Table:
        network, truth = self.recipe.network, unpack(drawn["fingerprint"]).float()
        if predictions is None:
            return _graded_bits(truth, network.thresholds)
        spectra, predicted = predictions.of(drawn["index"])
        predicted = torch.where(_chance(drawn, self.recipe.clean_share), truth, predicted)
        bits = _graded_bits(predicted, network.thresholds)
        if network.peaks is None:
            return bits
        peaks = rows_of(spectra, slice(1 + network.peaks.max_fragments))
        peaks["intensity"] = peaks["intensity"] * ~_chance(drawn, self.recipe.peakless_share)
        return bits | peaks


def _chance(drawn: Table, share: float) -> Tensor:
    """[molecules, 1]: true for about that share."""
    return torch.rand_like(drawn["weight"])[:, None] < share


def _graded_bits(probabilities: Tensor, thresholds: tuple[float, ...]) -> Table:
    """The likeliest bits and their levels, [molecules, bits] each, padded with level 0."""
    strongest, bits = probabilities.topk(MAX_BITS)
    levels = torch.bucketize(strongest, strongest.new_tensor(thresholds), right=True)
    counts = levels.count_nonzero(dim=1).float()
    needed = int(counts.quantile(_WHOLE_FINGERPRINTS) if len(thresholds) > 1 else counts.max())
    width = (needed // _BIT_MULTIPLE + 1) * _BIT_MULTIPLE
    return {"bits": bits[:, :width], "levels": levels[:, :width]}
