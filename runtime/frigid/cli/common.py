"""Arguments that several commands take."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from frigid.backends import BACKENDS
from frigid.elucidator import Elucidator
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


def open_model(options: Namespace) -> Elucidator:
    return Elucidator(
        options.bundle, options.backend, precision=options.precision, threads=options.threads
    )


def progress(items: Iterable[T], total: int | None) -> "tqdm[T]":
    """A bar on standard error, if that is a terminal."""
    return tqdm(items, total=total, unit=" spectra", disable=None, leave=False, smoothing=0.05)
