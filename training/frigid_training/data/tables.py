"""Examples as tensors on the training device, so that drawing a batch leaves no GPU waiting."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Array, Floats, Ints

Table = dict[str, Tensor]  # columns with a row for each example


def training_device() -> torch.device:
    """This process's GPU or, without any, the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def on_device(arrays: Mapping[str, Array]) -> Table:
    return {name: torch.from_numpy(array).to(training_device()) for name, array in arrays.items()}


def take(table: Table, rows: Tensor | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def joined(tables: Sequence[Table], dim: int = 0) -> Table:
    return {name: torch.cat([table[name] for table in tables], dim) for name in tables[0]}


def gather(values: Tensor, index: Tensor) -> Tensor:
    """For each example its own choice: [batch, rows, ...] and [batch, n] to [batch, n, ...]."""
    return values[torch.arange(len(index), device=index.device)[:, None], index]


def draw_rows(weight: Tensor, count: int) -> Tensor:
    return torch.multinomial(weight, count, replacement=True)


def draw_evenly(weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Indices by weight, one from each of `count` equal parts of the whole."""
    places = (np.arange(count) + rng.random(count)) / count
    return np.asarray(np.searchsorted(np.cumsum(weight)[:-1], places * weight.sum()))


def is_first(keys: Tensor) -> Tensor:
    """[batch, rows]: whether no earlier row of the same example has that key."""
    ordered, order = keys.sort(dim=1, stable=True)
    is_new = ordered.diff(dim=1, prepend=ordered[:, :1] - 1) != 0
    return torch.empty_like(is_new).scatter_(1, order, is_new)
