"""Arguments that several commands take."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from dataclasses import fields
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


def add_formula_arguments(parser: ArgumentParser) -> None:
    about = "of an inferred formula"
    parser.add_argument("--ppm", type=float, default=Options.ppm, help=f"error {about} {DEFAULT}")
    parser.add_argument("--elements", metavar="CHNOPS", help=f"elements {about} (default: all)")


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="(default: the starter)")
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help=DEFAULT)
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help=DEFAULT)
    parser.add_argument("--threads", type=int, metavar="N", help="(default: every core, up to 8)")


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="write to this file")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")


def output_format(arguments: Namespace, formats: Collection[str], default: str) -> str:
    by_name = arguments.output.suffix[1:].lower() if arguments.output else ""
    return str(arguments.format or (by_name if by_name in formats else default))


def options_from(arguments: Namespace) -> Options:
    names = (field.name for field in fields(Options))
    return Options(**{name: getattr(arguments, name) for name in names if name in arguments})


def open_model(arguments: Namespace) -> Elucidator:
    return Elucidator(
        arguments.bundle,
        arguments.backend,
        precision=arguments.precision,
        threads=arguments.threads,
    )


def progress(items: Iterable[T], total: int | None) -> "tqdm[T]":
    """A bar on standard error, if that is a terminal."""
    return tqdm(items, total=total, unit=" spectra", disable=None, leave=False, smoothing=0.05)
