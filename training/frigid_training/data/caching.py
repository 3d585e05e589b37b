"""Slow preparation of data: in parallel, and only once."""

import pickle
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from joblib import Memory, Parallel, delayed
from tqdm import tqdm

T = TypeVar("T")
U = TypeVar("U")


def cached_chunks(
    function: Callable[..., list[U]],
    items: Sequence[T],
    shared: tuple[Any, ...],
    cache: Path,
    title: str,
    size: int = 100,
) -> list[U]:
    """Join `function(chunk, *shared)` over all chunks. A killed run keeps those it finished."""
    chunks = [items[i : i + size] for i in range(0, len(items), size)]
    job = delayed(Memory(cache, verbose=0).cache(_pickled))
    workers = Parallel(min(torch.get_num_threads(), len(chunks)) or 1, return_as="generator")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Persisting input arguments")  # It is a moment's work.
        done = tqdm(workers(job(function, chunk, *shared) for chunk in chunks), title, len(chunks))
        return [result for chunk in done for result in pickle.loads(chunk)]


def _pickled(function: Callable[..., object], *arguments: object) -> bytes:
    """joblib's own pickler takes minutes over a million small objects."""
    return pickle.dumps(function(*arguments))
