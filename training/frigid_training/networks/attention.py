"""Attention in plain operations, which every ONNX back end accepts."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

Rotation = tuple[Tensor, Tensor]  # cosines and signed sines, [batch or 1, 1, slots, size] each

MASKED = -1e4  # Added to a score to hide its key. Unlike -inf or -1e9, it is safe in float16.


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[batch, length, width] to [batch, heads, length, width / heads]."""
    return x.reshape(x.shape[0], x.shape[1], heads, x.shape[2] // heads).transpose(1, 2)


def merge_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def hide(hidden: Tensor) -> Tensor:
    """[batch, queries or 1, keys] booleans to what `attend` adds to its scores."""
    return hidden[:, None] * MASKED


def attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    """Several heads of `q` may share each head of `k` and `v`."""
    batch, heads, queries, size = q.shape
    groups, keys = k.shape[1:3]
    if q.is_cuda:  # Only training runs there. cuDNN's kernel would be planned anew for each shape.
        if groups < heads:
            k, v = (part.repeat_interleave(heads // groups, dim=1) for part in (k, v))
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            fused = nn.functional.scaled_dot_product_attention(q, k, v, bias.to(q.dtype))
        return merge_heads(fused)
    grouped = (batch, groups, heads // groups * queries, -1)
    scores = ((q / math.sqrt(size)).reshape(grouped) @ k.mT).reshape(batch, heads, queries, keys)
    weights = (scores + bias.to(scores.dtype)).softmax(-1)
    return merge_heads((weights.reshape(grouped) @ v).reshape(batch, heads, queries, size))


class SetLayer(nn.Module):
    """A post-norm transformer layer over rows that have no order."""

    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up = nn.Linear(width, feed_forward)
        self.down = nn.Linear(feed_forward, width)
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.drop = nn.Dropout(dropout)

    def forward(self, y: Tensor, padding: Tensor) -> Tensor:
        q, k, v = (split_heads(part, self.heads) for part in self.qkv(y).chunk(3, dim=-1))
        y = self.attention_norm(y + self.drop(self.out(attend(q, k, v, padding))))
        mixed: Tensor = self.feed_norm(y + self.drop(self.down(self.up(y).relu())))
        return mixed


def rotation_table(length: int, size: int, base: float = 200.0) -> Tensor:
    """Cosines and signed sines [length, 2, size] for `rotate`; the base suits short strings."""
    angles = torch.arange(length)[:, None] * base ** -(torch.arange(0, size, 2) / size)
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)], dim=1)


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    """Rotary positions for [batch, heads, slots, size]."""
    cos, sin = (part.to(x.dtype) for part in rotation)
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat([second, first], dim=-1) * sin


def read_slots(table: Tensor, slots: Tensor, heads: int, size: int) -> Callable[[int], Tensor]:
    """Reads keys or values from a table that stays on the device, such as the KV cache.

    `table` is [all slots, parts * heads * size], and `slots` is [batch, keys]. The function that is
    returned gives one part as [batch, heads, keys, size], with one copy.
    """
    blocks, per_slot = table.reshape(-1, size), table.shape[1] // size
    first = slots[:, None] * per_slot + torch.arange(heads, device=slots.device)[:, None]
    return lambda part: nn.functional.embedding(first + part * heads, blocks)
