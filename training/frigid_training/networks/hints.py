"""Bookkeeping that a small denoiser would otherwise spend its layers on."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor, nn

from frigid.chemistry.formula import valence
from frigid.networks.denoiser.tokens import HYDROGENS
from frigid.networks.denoiser.vocabulary import MASK, PAD, SEP, Vocabulary
from frigid_training.networks.layers import DenoiserConfig
from frigid_training.networks.peaks import CountWaves

_RING_LABELS = 7
_SYNTAX = 2 + _RING_LABELS


class RunningCounts(nn.Module):
    """Tells each position which atoms of the formula are left, and what is open on each side.

    As in ordered attention, only a mask is told of the tokens on its right.
    """

    entries: Tensor  # [vocabulary, masks + branch depth + ring labels + elements + unsaturation]
    unsaturation: Tensor  # [elements]

    def __init__(self, vocabulary: Vocabulary, config: DenoiserConfig) -> None:
        super().__init__()
        self.counts_itself = config.predicts_next  # among the tokens on a position's left
        count = vocabulary.count
        bonds = 2 * count("=") + 4 * count("#") - 2 * count(".") + count("c", "n")
        columns = [
            np.arange(len(vocabulary)) == MASK,
            count("(") - count(")"),
            vocabulary.rings[:, 1 : 1 + _RING_LABELS],
            vocabulary.atoms,
            bonds + vocabulary.rings.sum(axis=1),
        ]
        unsaturation = [valence(element) - 2 for element in vocabulary.elements]
        for name, table in ("entries", np.column_stack(columns)), ("unsaturation", unsaturation):
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32), persistent=False)
        features = 2 * (_SYNTAX + 3) + 4 * (len(unsaturation) + 1)
        # The atoms that are written, and those that are left, may be a peak's or its loss's.
        self.waves = CountWaves() if config.peaks else None
        if self.waves:
            features += 2 * len(unsaturation) * CountWaves.SIZE
        width = config.width
        self.embed = nn.Sequential(nn.Linear(features, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, tokens: Tensor, window: Tensor, formula: Tensor) -> Tensor:
        """[batch, slots, width], for the positions in `window` [batch or 1, slots]."""
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        before = (positions < window[..., None] + int(self.counts_itself)).float()
        after = (positions > window[..., None]).float()
        entries = nn.functional.embedding(tokens, self.entries)
        unseen = after @ ((tokens != SEP) & (tokens != PAD))[..., None].float() * self.entries[MASK]
        is_mask = tokens.gather(1, window.expand(tokens.shape[0], -1))[..., None] == MASK
        left, right = before @ entries, torch.where(is_mask, after @ entries, unseen)

        counts = formula.float()
        budget = torch.cat([counts, 2 + (counts * self.unsaturation).sum(-1, keepdim=True)], dim=-1)
        both = left + right
        owed = budget[:, None] - both[..., _SYNTAX:]
        features = [
            *_describe(left),
            *_describe(right),
            owed / (1 + both[..., :1]),
            *_steps(owed),
            owed / 16,
        ]
        if self.waves:
            atoms = torch.cat([both[..., _SYNTAX:-1], owed[..., :-1]], dim=-1)
            features.append(self.waves(atoms))
        hints: Tensor = self.embed(torch.cat(features, dim=-1))
        return hints


def _describe(side: Tensor) -> list[Tensor]:
    masks, depth, labels = side[..., :1], side[..., 1:2], side[..., 2:_SYNTAX]
    is_open = labels - 2 * (labels / 2).floor()
    return [masks / 16, *_steps(masks), depth / 2, depth.clamp(-1, 1), is_open]


def _steps(count: Tensor) -> list[Tensor]:
    """Two features of a count: whether it is above zero, and its value up to three."""
    # Two `clamp`s of one tensor export to an invalid graph.
    return [nn.functional.hardtanh(count, 0, most) / most for most in (1, 3)]


def token_parts(vocabulary: Vocabulary) -> Tensor:
    """[vocabulary, parts]: the symbols and hydrogen count of each token.

    A token's embedding adds those of its parts, so that rare tokens learn from common ones.
    """
    rows = [
        Counter(symbols + [f"H{n}" for n in HYDROGENS.findall(token)])
        for token, symbols in zip(vocabulary.tokens, vocabulary.symbols, strict=True)
    ]
    parts = sorted({part for row in rows for part in row})
    return torch.tensor([[row[part] for part in parts] for row in rows], dtype=torch.float32)
