"""Slow preparation of data: in parallel, and only once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from joblib import Memory, Parallel, delayed
from tqdm import tqdm

T = TypeVar("T")
U = TypeVar("U")

_CHUNK = 100


def cached_map(
    function: Callable[..., U], items: Sequence[T], shared: tuple[Any, ...], cache: Path, title: str
) -> list[U]:
    """`function(item, *shared)` for each item. A killed run keeps the chunks that it finished."""
    chunks = [items[i : i + _CHUNK] for i in range(0, len(items), _CHUNK)]
    job = delayed(Memory(cache, verbose=0).cache(_apply))
    workers = Parallel(min(torch.get_num_threads(), len(chunks)) or 1, return_as="generator")
    done = workers(job(function, chunk, shared) for chunk in chunks)
    return [result for chunk in tqdm(done, title, len(chunks), unit="chunk") for result in chunk]


def _apply(function: Callable[..., U], chunk: Sequence[T], shared: tuple[Any, ...]) -> list[U]:
    return [function(item, *shared) for item in chunk]
