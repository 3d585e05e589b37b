"""Opening users' files, and writing ours whole or not at all."""

import csv
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO
from uuid import uuid4

from platformdirs import user_cache_dir

from frigid.errors import InputError

MAX_LINE = 10_000_000


def ending(path: Path) -> str:
    """The suffix that tells the format, in lower case."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A file that may be gzipped. Whatever goes wrong in reading it becomes an `InputError`."""
    opener: Callable[..., IO[bytes]] = gzip.open if path.suffix.lower() == ".gz" else open  # type: ignore[assignment]
    try:
        with opener(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}. Check the path and the file") from None


@contextmanager
def reading(path: Path) -> Iterator[Iterator[str]]:
    """The same as lines of text."""
    with reading_bytes(path) as file:
        yield _lines(io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace"), path)


def _lines(text: TextIO, path: Path) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"{path} has a line of {MAX_LINE} characters or more: is it text?")
        yield line


def cache_folder(kind: str) -> Path:
    """For what is slow to make and can be made again: engines, and the indexes of libraries."""
    return Path(os.environ.get("FRIGID_CACHE") or user_cache_dir("frigid", appauthor=False), kind)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
