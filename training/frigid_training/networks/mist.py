"""MIST: a transformer over peaks' sub-formulas that predicts a Morgan fingerprint."""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from frigid.bundle.settings import PeakSettings, Settings
from frigid.chemistry.formula import valence
from frigid.chemistry.molecules import FINGERPRINT_BITS
from frigid_training.networks.attention import SetLayer, hide, merge_heads, split_heads

_MAX_COUNT = 255
_COUNT_FEATURES = 9
_PEAK_TYPES = 4  # Only the first, a fragment, and the last, the precursor, occur.
_INSTRUMENTS = 6  # Always zero: the published weights have these inputs, but never used them.
_ADDUCT_SLOTS = 8
_UNSATURATION_STEPS = 24


class MistConfig(Settings, frozen=True):
    peaks: PeakSettings
    width: int
    heads: int
    layers: int
    growth_stages: int  # The fingerprint is predicted folded, then doubled this many times.
    neutral_losses: bool
    pairs: Literal["all", "subsets"]  # "subsets" hides the difference of unrelated formulas.
    dropout: float
    bits: int = FINGERPRINT_BITS
    # Ours: a second path over a bag of common fragment, loss and difference formulas.
    lexicon_size: int = 0
    bag_width: int = 0
    bag_dropout: float = 0.0
    mix_blocks: int = 1
    # Ours: rows also get their unsaturation, and the bag the strongest sign of each learnt pattern.
    peak_patterns: int = 0
    set_layers: int = 0  # Ours: plain attention among the rows, which costs far less than `layers`.


def _mlp(inputs: int, width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, width), nn.ReLU()
    )


def _mix(width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, width),
        nn.GELU(),
        nn.Dropout(dropout),
        nn.Linear(width, width),
    )


class PeakLayer(nn.Module):
    """Post-norm attention whose scores also see the difference between two peaks' formulas."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.key_bias = nn.Parameter(torch.zeros(heads, 1, width // heads))
        self.pair_bias = nn.Parameter(torch.zeros(heads, 1, width // heads))
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.drop = nn.Dropout(dropout)

    def forward(
        self,
        x: Tensor,  # [batch, queries, width]
        rows: Tensor,  # [batch, rows, width]
        pairs: Tensor,  # [batch, queries, rows, width]
        padding: Tensor,  # [batch, 1, 1, rows], added to the scores
    ) -> Tensor:
        q = split_heads(self.query(x), self.heads)
        q = q / math.sqrt(q.shape[-1])
        k, v = split_heads(self.key(rows), self.heads), split_heads(self.value(rows), self.heads)
        pairs = torch.unflatten(pairs, -1, (self.heads, -1)).permute(0, 3, 1, 2, 4)
        scores = (q + self.key_bias) @ k.mT + ((q + self.pair_bias)[..., None, :] * pairs).sum(-1)
        attended = self.out(merge_heads((scores + padding).softmax(-1) @ v))
        x = self.attention_norm(x + self.drop(attended))
        out: Tensor = self.feed_norm(x + self.drop(self.down(self.up(x).relu())))
        return out


class Mist(nn.Module):
    count_table: Tensor
    lexicon: Tensor
    unsaturation: Tensor

    def __init__(self, config: MistConfig) -> None:
        super().__init__()
        self.config = config
        width, dropout = config.width, config.dropout
        periods = 2.0 ** torch.arange(1, _COUNT_FEATURES + 1)
        table = 1 - torch.cos(2 * math.pi * torch.arange(_MAX_COUNT + 1)[:, None] / periods)
        self.register_buffer("count_table", table)
        self.register_buffer("lexicon", torch.zeros(config.lexicon_size, dtype=torch.int64))

        self.adduct_slots = max(_ADDUCT_SLOTS, len(config.peaks.adducts))
        formula = _COUNT_FEATURES * len(config.peaks.elements)
        row = 2 * formula + _PEAK_TYPES + self.adduct_slots + 1 + _INSTRUMENTS
        if config.peak_patterns:
            row += 2 * _UNSATURATION_STEPS
            weights = torch.tensor([valence(element) - 2.0 for element in config.peaks.elements])
            self.register_buffer("unsaturation", weights, persistent=False)
            self.detect = nn.Linear(width, config.peak_patterns)
            self.widen_patterns = nn.Linear(config.peak_patterns, config.bag_width)
        self.embed_row = _mlp(row, width, dropout)
        self.set_layers = nn.ModuleList(
            SetLayer(width, config.heads, 2 * width, dropout) for _ in range(config.set_layers)
        )
        self.embed_pair = _mlp(formula, width, dropout)
        self.layers = nn.ModuleList(
            PeakLayer(width, config.heads, dropout) for _ in range(config.layers)
        )
        pooled = config.bag_width or width
        if config.lexicon_size:
            self.embed_bag = nn.Linear(config.lexicon_size, pooled)
            self.widen = nn.Linear(width, pooled)
            self.mix = _mix(pooled, config.bag_dropout)
            self.more_mixes = nn.ModuleList(
                _mix(pooled, config.bag_dropout) for _ in range(config.mix_blocks - 1)
            )
            self.bag_drop = nn.Dropout(config.bag_dropout)
        sizes = [config.bits >> s for s in range(config.growth_stages, -1, -1)]
        self.head = nn.Linear(pooled, sizes[0])
        self.grow = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(sizes))
        self.gate = nn.ModuleList(nn.Linear(pooled, size) for size in sizes[1:])

    def forward(
        self,
        formulas: Tensor,  # [batch, rows, elements]; row 0 is the whole molecule
        adducts: Tensor,  # [batch, rows]
        intensity: Tensor,  # [batch, rows]; 0 on padding
        bag: Tensor | None = None,  # [batch, lexicon]
    ) -> Tensor:  # [batch, bits], probabilities
        return self.stages(formulas, adducts, intensity, bag)[-1]

    def stages(
        self, formulas: Tensor, adducts: Tensor, intensity: Tensor, bag: Tensor | None = None
    ) -> list[Tensor]:
        """The probabilities at every width, narrowest first."""
        rows = self._embed_rows(formulas, adducts, intensity)
        for layer in self.set_layers:
            rows = layer(rows, hide(intensity[:, None] == 0))
        z = self._attend(rows, formulas, intensity)
        if bag is not None:
            z = self.embed_bag(bag) + self.widen(z)
            if self.config.peak_patterns:
                z = z + self.widen_patterns(self._patterns(rows, intensity))
            z = self.bag_drop(nn.functional.gelu(z))
            for mix in self.mix, *self.more_mixes:
                z = z + mix(z)
        stages = [self.head(z).float().sigmoid()]
        for grow, gate in zip(self.grow, self.gate, strict=True):
            stages.append(grow(stages[-1]).float().sigmoid() * gate(z).float().sigmoid())
        return stages

    def _embed_rows(self, formulas: Tensor, adducts: Tensor, intensity: Tensor) -> Tensor:
        counts = self._embed_counts(formulas)
        losses = (
            self._embed_counts(formulas[:, :1] - formulas)
            if self.config.neutral_losses
            else torch.zeros_like(counts)
        )
        is_root = (torch.arange(formulas.shape[1], device=formulas.device) == 0).expand_as(adducts)
        features = [
            counts,
            losses,
            _one_hot(is_root * (_PEAK_TYPES - 1), _PEAK_TYPES),
            _one_hot(adducts, self.adduct_slots),
            nn.functional.pad(intensity[..., None], (0, _INSTRUMENTS)),
        ]
        if self.config.peak_patterns:
            features += map(self._embed_unsaturation, (formulas, formulas[:, :1] - formulas))
        rows: Tensor = self.embed_row(torch.cat(features, dim=-1))
        return rows

    def _patterns(self, rows: Tensor, intensity: Tensor) -> Tensor:
        """[batch, patterns]: for each, the most that any peak shows of it."""
        weight = (intensity**0.25).to(rows.dtype)
        strongest: Tensor = (self.detect(rows) * weight[..., None]).max(dim=1).values
        return strongest.relu()

    def _attend(self, x: Tensor, formulas: Tensor, intensity: Tensor) -> Tensor:
        # Only row 0 is read in the end, so the last layer computes no other.
        queries = formulas if len(self.layers) > 1 else formulas[:, :1]
        difference = queries[:, :, None] - formulas[:, None]
        if self.config.pairs == "subsets":
            related = (difference.amin(-1) >= 0) | (difference.amax(-1) <= 0)
            difference = difference * related[..., None]
        pairs = self.embed_pair(self._embed_counts(difference.abs()))
        padding = hide(intensity[:, None] == 0)
        *first, last = self.layers
        for layer in first:
            x = layer(x, x, pairs, padding)
        root: Tensor = last(x[:, :1], x, pairs[:, :1], padding)[:, 0]
        return root

    def _embed_unsaturation(self, counts: Tensor) -> Tensor:
        """Whether it is odd, as a radical's is, and a step for each ring or double bond."""
        twice = (counts * self.unsaturation).sum(-1, keepdim=True) + 2
        steps = 2 * torch.arange(-2, _UNSATURATION_STEPS - 3, device=counts.device)
        is_odd = twice - 2 * (twice / 2).floor()
        return torch.cat([is_odd, ((twice - steps) / 2).clamp(0, 1)], dim=-1)

    def _embed_counts(self, counts: Tensor) -> Tensor:
        return nn.functional.embedding(counts, self.count_table).flatten(-2)


def _one_hot(index: Tensor, size: int) -> Tensor:
    return (index[..., None] == torch.arange(size, device=index.device)).float()
