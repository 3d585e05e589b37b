"""MIST's and the denoiser's graphs: what each computes, and which of its axes are free."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from frigid import bundle
from frigid.backends.interface import NO_SLOT
from frigid.bundle.settings import DenoiserSettings, PeakSettings
from frigid.chemistry.molecules import FINGERPRINT_BITS
from frigid.networks.denoiser.sequences import blank_sequences
from frigid.networks.denoiser.vocabulary import MASK, SPECIAL
from frigid_training.networks.attention import MASKED, read_slots
from frigid_training.networks.denoiser import Cache, Context, Denoiser, KeysAndValues
from frigid_training.networks.mist import Mist

Inputs = dict[str, Tensor]


@dataclass(frozen=True)
class GraphSpec:
    file: str
    module: nn.Module
    outputs: tuple[str, ...]
    axes: dict[str, dict[int, str]]
    example: Callable[[int, int], Inputs]  # random inputs, given a batch size and a length


class Conditioning(nn.Module):
    """The conditioner, with each row's keys and values side by side, as a slot holds them."""

    def __init__(self, denoiser: Denoiser) -> None:
        super().__init__()
        self.conditioner = denoiser.conditioner

    def forward(
        self,
        formula: Tensor,
        bits: Tensor,
        levels: Tensor,
        formulas: Tensor | None = None,
        adducts: Tensor | None = None,
        intensity: Tensor | None = None,
    ) -> Tensor:
        peaks = {"formulas": formulas, "adducts": adducts, "intensity": intensity}
        return torch.cat(self.conditioner(formula, bits, levels, **peaks), dim=-1)


class Step(nn.Module):
    """The backbone, on tiles of sequences that each read one context from a table."""

    def __init__(self, denoiser: Denoiser) -> None:
        super().__init__()
        self.backbone, self.settings = denoiser.backbone, denoiser_settings(denoiser)

    def forward(
        self,
        tokens: Tensor,  # [tiles, tile rows, length]
        window: Tensor,  # [tiles, slots]: the positions to compute
        wanted: Tensor,  # [tiles, wanted]: indices into a tile's flattened [tile rows, slots]
        formula: Tensor,  # [tiles, elements]
        context: Tensor,  # [tiles, context keys]: slots of `contexts`
        padding: Tensor,  # [tiles, context keys], added to the scores of cross-attention
        contexts: Tensor,  # [context slots, width]
        past: Tensor | None = None,  # [tiles, tile rows, past]: slots of `cache`, or `NO_SLOT`
        cache: Tensor | None = None,  # [cache slots, width]
    ) -> tuple[Tensor, ...]:
        """Logits and, with a cache, the keys and values of each sequence's first slot."""
        tiles, rows = tokens.shape[:2]

        def for_each_row(of_tile: Tensor) -> Tensor:
            return of_tile.long()[:, None].expand(-1, rows, -1).flatten(0, 1)

        first = torch.arange(tiles, device=tokens.device)[:, None] * (rows * window.shape[1])
        readers = _keys_and_values(contexts, context, self.settings.context)
        cached = None
        if past is not None and cache is not None and self.settings.kv_cache:
            past = past.flatten(0, 1)
            cached = Cache(_keys_and_values(cache, past, self.settings.kv_cache), past == NO_SLOT)
        logits, fresh = self.backbone(
            tokens.long().flatten(0, 1),
            for_each_row(window),
            first + wanted,
            for_each_row(formula),
            Context(readers, padding[:, None, None]),
            cached,
        )
        if cached is None:
            return (logits,)
        return logits, torch.cat(fresh, dim=1)[:, :, 0].flatten(1)


def _keys_and_values(
    table: Tensor, slots: Tensor, shape: tuple[int, int, int]
) -> list[KeysAndValues]:
    parts, heads, size = shape
    read = read_slots(table, slots.long(), heads, size)
    return [(read(part), read(part + 1)) for part in range(0, parts, 2)]


def denoiser_settings(denoiser: Denoiser) -> DenoiserSettings:
    config = denoiser.config
    size, readers = config.width // config.heads, 1 if config.shared_context else config.layers
    kv_cache = 2 * config.layers, config.key_heads or config.heads, size
    return DenoiserSettings(
        config.elements,
        config.thresholds,
        config.max_length,
        context=(2 * readers, config.heads, size),
        kv_cache=kv_cache if config.ordered else None,
        predicts_next=config.predicts_next,
        peaks=config.peaks,
    )


def _example_peaks(settings: PeakSettings, batch: int, rows: int) -> Inputs:
    formulas = torch.randint(3, (batch, rows, len(settings.elements)))
    formulas[:, 0] += 2
    intensity = torch.rand(batch, rows)
    intensity[1:, -1] = 0
    adducts = torch.randint(len(settings.adducts), (batch, rows))
    return {"formulas": formulas, "adducts": adducts, "intensity": intensity}


def mist_graph(mist: Mist) -> GraphSpec:
    peaks, terms = mist.config.peaks, mist.config.lexicon_size

    def example(batch: int, rows: int) -> Inputs:
        inputs = _example_peaks(peaks, batch, rows)
        return inputs | {"bag": (torch.rand(batch, terms) < 0.01).float()} if terms else inputs

    axes = {name: {0: "batch", 1: "rows"} for name in ("formulas", "adducts", "intensity")}
    return GraphSpec(bundle.MIST, mist, ("probabilities",), axes | {"bag": {0: "batch"}}, example)


def conditioner_graph(denoiser: Denoiser) -> GraphSpec:
    config = denoiser.config

    def example(batch: int, bits: int) -> Inputs:
        formula = torch.randint(2, (batch, len(config.elements)))
        formula[:, :2] += 9  # carbon and hydrogen
        levels = torch.randint(len(config.thresholds), (batch, bits)) + 1
        levels[1:, -1] = 0
        on = torch.randint(FINGERPRINT_BITS, (batch, bits))
        inputs = {"formula": formula, "bits": on, "levels": levels}
        if config.peaks:
            inputs |= _example_peaks(config.peaks, batch, 1 + config.peaks.max_fragments)
        return inputs

    axes = {name: {0: "batch"} for name in ("formula", "formulas", "adducts", "intensity")}
    axes |= {name: {0: "batch", 1: "bits"} for name in ("bits", "levels")}
    return GraphSpec(bundle.CONDITIONER, Conditioning(denoiser).eval(), ("context",), axes, example)


def step_graph(denoiser: Denoiser) -> GraphSpec:
    conditioner, settings = conditioner_graph(denoiser), denoiser_settings(denoiser)

    def example(tiles: int, size: int) -> Inputs:
        rows, length = tiles + 1, min(size + 4, settings.max_length)
        blank = torch.from_numpy(blank_sequences(length - np.arange(tiles * rows) % 2))
        # The commonest tokens come first, and give activations of a realistic size.
        drawn = torch.randint(len(SPECIAL), min(len(denoiser.vocabulary), 17), blank.shape)
        revealed = (blank == MASK) & (torch.arange(length) % 3 != 0)
        cached = max(length // 2, 2) if settings.kv_cache else 0
        window = torch.arange(cached, length)
        condition = conditioner.example(tiles, size + 5)
        contexts = conditioner.module(**condition)
        amounts = (condition[key] for key in ("formula", "intensity", "levels") if key in condition)
        is_hidden = torch.cat([amount == 0 for amount in amounts], dim=1)
        indices = {
            "tokens": torch.where(revealed, drawn, blank).reshape(tiles, rows, length),
            "window": window.repeat(tiles, 1),
            "wanted": torch.arange(0, rows * len(window), 2).repeat(tiles, 1),
            "formula": condition["formula"],
            "context": 1 + torch.arange(is_hidden.numel()).reshape(tiles, -1),
        }
        inputs = {name: tensor.int() for name, tensor in indices.items()}
        inputs |= {"padding": is_hidden * MASKED, "contexts": _table(contexts.flatten(0, 1))}
        if cached:
            inputs["past"] = torch.randint(cached + 2, (tiles, rows, cached + 1), dtype=torch.int32)
            inputs["cache"] = _table(torch.randn(cached + 1, settings.cache_width))
        return inputs

    axes = {
        "tokens": {0: "tiles", 1: "tile_rows", 2: "length"},
        "window": {0: "tiles", 1: "slots"},
        "wanted": {0: "tiles", 1: "wanted"},
        "formula": {0: "tiles"},
        "context": {0: "tiles", 1: "context_keys"},
        "padding": {0: "tiles", 1: "context_keys"},
        "contexts": {0: "context_slots"},
        "past": {0: "tiles", 1: "tile_rows", 2: "past"},
        "cache": {0: "cache_slots"},
    }
    outputs = ("logits", "fresh") if settings.kv_cache else ("logits",)
    return GraphSpec(bundle.STEP, Step(denoiser).eval(), outputs, axes, example)


def _table(slots: Tensor) -> Tensor:
    """The rows as a table, which begins with the zeros of `NO_SLOT`."""
    return nn.functional.pad(slots, (0, 0, 1, 0))
