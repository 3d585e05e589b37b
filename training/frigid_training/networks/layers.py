"""The denoiser's settings, and the layers that it is built from."""

import torch
from torch import Tensor, nn

from frigid.bundle.settings import PeakSettings, Settings
from frigid_training.networks.attention import Rotation, attend, rotate, split_heads

BERT_EPSILON = 1e-12
EPSILON = 1e-5


class DenoiserConfig(Settings, frozen=True):
    elements: tuple[str, ...]
    thresholds: tuple[float, ...]  # With several, the network also reads which ones a bit reaches.
    width: int
    heads: int
    layers: int
    feed_forward: int
    fingerprint_layers: int
    max_length: int
    max_count: int
    dropout: float
    separate_bits: bool = False  # The formula and the bits each have their own cross-attention.
    # Ours, for small models. The published network has none of them.
    norm_first: bool = False
    rotary: bool = False
    shared_context: bool = False  # All layers read the same keys and values.
    key_heads: int | None = None  # Fewer than `heads` in self-attention makes the KV cache smaller.
    # Masks read every revealed token, but a revealed token reads only those on its left. So a
    # revealed prefix is computed once in sampling, and training sees all prefixes in one pass.
    ordered: bool = False
    # A revealed token of an ordered network also predicts the next one. Unmasking from the left
    # then computes one position for each token, and not two.
    predicts_next: bool = False
    hints: bool = False  # See hints.py.
    peaks: PeakSettings | None = None  # If set, it reads the strongest peaks beside the bits.


class Residual(nn.Module):
    def __init__(self, config: DenoiserConfig, epsilon: float) -> None:
        super().__init__()
        self.norm_first = config.norm_first
        self.norm = nn.LayerNorm(config.width, EPSILON if config.norm_first else epsilon)
        self.drop = nn.Dropout(config.dropout) if config.dropout else nn.Identity()

    def enter(self, x: Tensor) -> Tensor:
        entered: Tensor = self.norm(x) if self.norm_first else x
        return entered

    def leave(self, x: Tensor, branch: Tensor) -> Tensor:
        x = x + self.drop(branch)
        left: Tensor = x if self.norm_first else self.norm(x)
        return left


class SelfAttention(Residual):
    def __init__(self, config: DenoiserConfig, epsilon: float) -> None:
        super().__init__(config, epsilon)
        self.heads, self.key_heads = config.heads, config.key_heads or config.heads
        key_width = config.width // config.heads * self.key_heads
        self.query, self.out = (nn.Linear(config.width, config.width) for _ in range(2))
        self.key, self.value = (nn.Linear(config.width, key_width) for _ in range(2))

    def forward(
        self,
        x: Tensor,  # [batch, slots, width]
        bias: Tensor,  # [batch, 1, slots or 1, readable + cached]; the first slots are readable
        rotation: Rotation | None = None,
        cached: tuple[Tensor, Tensor] | None = None,  # [batch, key heads, cached, size] each
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The new state, and the keys and values of the readable slots."""
        y = self.enter(x)
        readable = y if cached is not None else y[:, : bias.shape[-1]]
        q = split_heads(self.query(y), self.heads)
        k, v = (split_heads(f(readable), self.key_heads) for f in (self.key, self.value))
        if rotation is not None:
            cos, sin = (part if cached else part[:, :, : k.shape[2]] for part in rotation)
            q, k = rotate(q, rotation), rotate(k, (cos, sin))
        fresh = k, v
        if cached is not None:
            k, v = (torch.cat(pair, dim=2) for pair in zip(fresh, cached, strict=True))
        return self.leave(x, self.out(attend(q, k, v, bias))), fresh


class CrossAttention(Residual):
    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__(config, EPSILON)
        self.heads = config.heads
        self.query, self.out = (nn.Linear(config.width, config.width) for _ in range(2))

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, padding: Tensor) -> Tensor:
        # Sequences that share one context attend to it as a single long sequence.
        # With a -1 in place of `queries`, TensorRT would reserve memory for `contexts` squared.
        contexts = keys.shape[0]
        queries = x.shape[0] // contexts * x.shape[1]
        q = self.query(self.enter(x)).reshape(contexts, queries, x.shape[2])
        attended = attend(split_heads(q, self.heads), keys, values, padding)
        return self.leave(x, self.out(attended.reshape(x.shape)))


class FeedForward(Residual):
    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__(config, BERT_EPSILON)
        self.up = nn.Linear(config.width, config.feed_forward)
        self.down = nn.Linear(config.feed_forward, config.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(x, self.down(nn.functional.gelu(self.up(self.enter(x)))))
