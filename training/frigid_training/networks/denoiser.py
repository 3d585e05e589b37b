"""The denoiser: a BERT over SAFE tokens that cross-attends to a formula and a fingerprint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from frigid.chemistry.molecules import FINGERPRINT_BITS
from frigid.networks.denoiser.vocabulary import MASK, PAD, SEP, Vocabulary
from frigid_training.networks.attention import hide, rotation_table, split_heads
from frigid_training.networks.hints import RunningCounts, token_parts
from frigid_training.networks.layers import (
    BERT_EPSILON,
    EPSILON,
    CrossAttention,
    DenoiserConfig,
    FeedForward,
    SelfAttention,
)
from frigid_training.networks.peaks import PeakEncoder

KeysAndValues = tuple[Tensor, Tensor]  # [batch, heads, keys, size] each


@dataclass(frozen=True)
class Context:
    """What cross-attention reads. The sequences are shared evenly among its batch, in order."""

    readers: list[KeysAndValues]  # one for each layer, or one for all
    padding: Tensor  # [batch, 1, 1, keys], added to the scores


@dataclass(frozen=True)
class Cache:
    """The keys and values of the tokens before the window."""

    layers: list[KeysAndValues]
    is_absent: Tensor  # [batch, keys]; true on padding


class Conditioner(nn.Module):
    """Everything that depends on the spectrum alone, and so runs once."""

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.element = nn.Embedding(len(config.elements), width)
        self.count = nn.Embedding(config.max_count + 1, width)
        self.bit = nn.Embedding(FINGERPRINT_BITS, width)
        self.level = nn.Embedding(len(config.thresholds) + 1, width) if self.graded else None
        self.formula_norm, self.bit_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.bit_layers = nn.ModuleList(
            SelfAttention(config, EPSILON) for _ in range(config.fingerprint_layers)
        )
        self.peaks = PeakEncoder(config.peaks, width) if config.peaks else None
        readers = 1 if config.shared_context else config.layers
        self.key = nn.ModuleList(nn.Linear(width, width) for _ in range(readers))
        self.value = nn.ModuleList(nn.Linear(width, width) for _ in range(readers))
        readers *= config.separate_bits
        self.bit_key = nn.ModuleList(nn.Linear(width, width) for _ in range(readers))
        self.bit_value = nn.ModuleList(nn.Linear(width, width) for _ in range(readers))

    @property
    def graded(self) -> bool:
        return len(self.config.thresholds) > 1

    def forward(
        self,
        formula: Tensor,  # [batch, elements]
        bits: Tensor,  # [batch, bits]
        levels: Tensor,  # [batch, bits]; 0 on padding
        **peaks: Tensor,  # as `PeakEncoder` takes them
    ) -> list[Tensor]:
        """Each reader's keys, then its values, as [batch, elements + peaks + bits, width]."""
        atoms = self.element.weight + self.count(formula.clamp(max=self.config.max_count))
        rows = self.bit(bits)
        rows = self.bit_norm(rows if self.level is None else rows + self.level(levels))
        for layer in self.bit_layers:
            rows, _ = layer(rows, hide(levels[:, None] == 0))
        atoms = self.formula_norm(atoms)
        if self.peaks:
            atoms = torch.cat([atoms, self.peaks(**peaks)], dim=1)
        keys = self._read(atoms, rows, levels, self.key, self.bit_key)
        values = self._read(atoms, rows, levels, self.value, self.bit_value)
        return [part for pair in zip(keys, values, strict=True) for part in pair]

    def context(self, formula: Tensor, bits: Tensor, levels: Tensor, **peaks: Tensor) -> Context:
        rows = self(formula, bits, levels, **peaks)
        parts = [split_heads(part, self.config.heads).contiguous() for part in rows]
        present = [formula, peaks["intensity"], levels] if peaks else [formula, levels]
        padding = hide(torch.cat([amount == 0 for amount in present], dim=1)[:, None])
        return Context(list(zip(parts[::2], parts[1::2], strict=True)), padding)

    def _read(
        self, atoms: Tensor, rows: Tensor, levels: Tensor, shared: nn.ModuleList, own: nn.ModuleList
    ) -> list[Tensor]:
        if not self.config.separate_bits:
            context = torch.cat([atoms, rows], dim=1)
            return [project(context) for project in shared]
        rows = rows * (levels > 0)[..., None]  # Without any bit, one row of zeros is read.
        return [torch.cat([f(atoms), g(rows)], dim=1) for f, g in zip(shared, own, strict=True)]


class Backbone(nn.Module):
    """One denoising step."""

    rotation: Tensor | None
    parts: Tensor

    def __init__(self, config: DenoiserConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        width, layers = config.width, range(config.layers)
        epsilon = EPSILON if config.norm_first else BERT_EPSILON
        self.token = nn.Embedding(len(vocabulary), width)
        self.position = nn.Embedding(config.max_length, width)
        self.input_norm = nn.LayerNorm(width, epsilon)
        self.attention = nn.ModuleList(SelfAttention(config, BERT_EPSILON) for _ in layers)
        self.feed = nn.ModuleList(FeedForward(config) for _ in layers)
        self.cross = nn.ModuleList(CrossAttention(config) for _ in layers)
        self.bit_cross = nn.ModuleList(
            CrossAttention(config) for _ in layers if config.separate_bits
        )
        self.final_norm = nn.LayerNorm(width) if config.norm_first else nn.Identity()
        self.transform = nn.Linear(width, width)
        self.output_norm = nn.LayerNorm(width, epsilon)
        self.output_bias = nn.Parameter(torch.zeros(len(vocabulary)))

        table = rotation_table(config.max_length, width // config.heads) if config.rotary else None
        self.register_buffer("rotation", table, persistent=False)
        # Checkpoints know it by this name.
        self.ledger = RunningCounts(vocabulary, config) if config.hints else None
        if config.hints:
            self.register_buffer("parts", token_parts(vocabulary), persistent=False)
            self.part = nn.Embedding(self.parts.shape[1], width)

    def forward(
        self,
        tokens: Tensor,  # [batch, length]
        window: Tensor,  # [batch or 1, slots]: the positions to compute; all unless ordered
        wanted: Tensor,  # [contexts, wanted]: indices into the flattened [batch, slots]
        formula: Tensor,  # [batch or 1, elements]
        context: Context,
        cache: Cache | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """Logits [contexts * wanted, vocabulary], and each layer's keys and values."""
        ids, table = tokens.gather(1, window.expand(tokens.shape[0], -1)), self._token_table()
        hidden = (ids == PAD)[:, None]
        if self.config.ordered:
            blank = hidden | ((ids == MASK) | (ids == SEP))[:, None]
            hidden = blank | ((ids != MASK)[..., None] & (window[:, None] > window[..., None]))
        if cache is not None:
            absent = cache.is_absent[:, None].expand(-1, ids.shape[1], -1)
            hidden = torch.cat([hidden, absent], dim=-1)
        x = self._embed(ids, window, table)
        if self.ledger is not None:
            x = x + self.ledger(tokens, window, formula)

        def pick(x: Tensor) -> Tensor:
            return nn.functional.embedding(wanted, x.flatten(0, 1))

        x, fresh = self._layers(x, window, hide(hidden), context, pick, cache)
        return self._logits(x.flatten(0, 1), table), fresh

    def all_prefixes(self, tokens: Tensor, formula: Tensor, context: Context) -> Tensor:
        """What an ordered `forward` says of the next token, for every length of revealed prefix.

        `tokens` are clean and unpadded. Returns [batch * (length - 2), vocabulary].
        """
        count, table = tokens.shape[1] - 2, self._token_table()
        positions = torch.arange(count + 1, device=tokens.device)
        window, ids = positions[:-1], tokens[:, :count]
        later = window > window[:, None]
        if not self.config.predicts_next:  # A mask after each prefix does.
            window = torch.cat([window, positions[1:]])
            ids, later = torch.cat([ids, torch.full_like(ids, MASK)], dim=1), later.repeat(2, 1)
        x = self._embed(ids, window[None], table)
        if self.ledger is not None:
            x = x + self.ledger(tokens, positions[None], formula).index_select(1, window)
        bias = hide(later[None])
        x, _ = self._layers(x, window[None], bias, context, lambda x: x[:, -count:].contiguous())
        return self._logits(x.flatten(0, 1), table)

    def _token_table(self) -> Tensor:
        own = self.token.weight
        return own + self.parts @ self.part.weight if self.config.hints else own

    def _embed(self, ids: Tensor, window: Tensor, table: Tensor) -> Tensor:
        x: Tensor = self.input_norm(nn.functional.embedding(ids, table) + self.position(window))
        return x

    def _layers(
        self,
        x: Tensor,
        window: Tensor,
        bias: Tensor,
        context: Context,
        read: Callable[[Tensor], Tensor],  # the slots of the result; the others only serve as keys
        cache: Cache | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        rotation = None
        if self.rotation is not None:
            cos, sin = (nn.functional.embedding(window, part) for part in self.rotation.unbind(1))
            rotation = cos[:, None], sin[:, None]
        fresh: list[Tensor] = []
        for i in range(self.config.layers):
            x, pair = self.attention[i](x, bias, rotation, cache and cache.layers[i])
            if i == self.config.layers - 1:
                x = read(x)
            x = self._consult(self.feed[i](x), i, context)
            fresh += pair
        return x, fresh

    def _consult(self, x: Tensor, layer: int, context: Context) -> Tensor:
        reader = 0 if self.config.shared_context else layer
        (keys, values), padding = context.readers[reader], context.padding
        if not self.config.separate_bits:
            return self.cross[layer](x, keys, values, padding)  # type: ignore[no-any-return]
        first = len(self.config.elements)
        for blocks, rows in (self.cross, slice(first)), (self.bit_cross, slice(first, None)):
            x = blocks[layer](x, keys[:, :, rows], values[:, :, rows], padding[..., rows])
        return x

    def _logits(self, x: Tensor, table: Tensor) -> Tensor:
        x = self.output_norm(nn.functional.gelu(self.transform(self.final_norm(x))))
        return nn.functional.linear(x, table, self.output_bias)


class Denoiser(nn.Module):
    def __init__(self, config: DenoiserConfig, tokens: Sequence[str]) -> None:
        super().__init__()
        self.config = config
        self.vocabulary = Vocabulary(tokens, config.elements)
        self.conditioner = Conditioner(config)
        self.backbone = Backbone(config, self.vocabulary)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def forward(
        self,
        tokens: Tensor,
        formula: Tensor,
        bits: Tensor,
        levels: Tensor,
        wanted: Tensor | None = None,
        **peaks: Tensor,
    ) -> Tensor:
        """Logits at the `wanted` places of masked tokens or, without any, for all prefixes."""
        context = self.conditioner.context(formula, bits, levels, **peaks)
        if wanted is None:
            return self.backbone.all_prefixes(tokens, formula, context)
        window = torch.arange(tokens.shape[1], device=tokens.device)[None]
        every = torch.arange(tokens.numel(), device=tokens.device).reshape(len(formula), -1)
        logits: Tensor = self.backbone(tokens, window, every, formula, context)[0]
        return logits.index_select(0, wanted)
