"""Arguments that several commands take."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO, TypeVar

from tqdm import tqdm

from frigid.backends import BACKENDS
from frigid.elucidator import Elucidator
from frigid.errors import InputError
from frigid.model import PRECISIONS
from frigid.options import PRESETS, Options

T = TypeVar("T")

DEFAULT = "(default: %(default)s)"


def add_search_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESETS, default=Options.preset, help=DEFAULT)
    parser.add_argument("--seed", type=int, default=Options.seed, metavar="N", help=DEFAULT)


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="(default: the starter)")
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help=DEFAULT)
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help=DEFAULT)
    parser.add_argument("--threads", type=int, metavar="N", help="(default: every core, up to 8)")


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="write to this file")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")


def output_format(options: Namespace, formats: Collection[str], default: str) -> str:
    by_name = options.output.suffix[1:].lower() if options.output else ""
    return str(options.format or (by_name if by_name in formats else default))


def open_output(options: Namespace, inputs: Iterable[Path]) -> AbstractContextManager[TextIO]:
    path: Path | None = options.output
    if path is None:
        return nullcontext(sys.stdout)
    if path.exists() and any(map(path.samefile, inputs)):
        raise InputError(f"{path} is also an input: choose another name")
    try:
        return path.open("w" if options.force else "x", encoding="utf-8", newline="")
    except FileExistsError:
        raise InputError(f"{path} exists: choose another name, or add --force") from None


def open_model(options: Namespace) -> Elucidator:
    return Elucidator(
        options.bundle, options.backend, precision=options.precision, threads=options.threads
    )


def progress(items: Iterable[T], total: int | None) -> "tqdm[T]":
    """A bar on standard error, if that is a terminal."""
    return tqdm(items, total=total, unit=" spectra", disable=None, leave=False, smoothing=0.05)
