"""Propose structures for the spectra in MGF, MSP or MassSpecGym TSV files."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from frigid.cli import common
from frigid.errors import InputError
from frigid.formats import read_records, read_spectra
from frigid.formats.results import write_table, write_tsv
from frigid.options import Options
from frigid.result import Result, Status

_WRITERS = {"table": write_table, "tsv": write_tsv}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    common.add_output_arguments(parser)
    parser.add_argument("--format", choices=_WRITERS, help="(default: table in a terminal, or tsv)")
    parser.add_argument(
        "--top-k", type=int, default=Options.top_k, metavar="K", help=common.DEFAULT
    )
    common.add_search_arguments(parser)
    common.add_model_arguments(parser)


def run(options: Namespace) -> None:
    total = sum(map(_count, options.files))
    tally: Counter[Status] = Counter()

    def counted(results: Iterable[Result]) -> Iterator[Result]:
        with common.progress(results, total) as bar:
            for result in bar:
                tally[result.status] += 1
                with bar.external_write_mode():  # The bar steps aside while the row is written.
                    yield result

    with common.open_model(options) as model:
        spectra = chain.from_iterable(map(read_spectra, options.files))
        results = model.generate_many(
            spectra, preset=options.preset, top_k=options.top_k, seed=options.seed
        )
        with common.open_output(options, options.files) as file:
            _WRITERS[options.format or ("table" if file.isatty() else "tsv")](
                counted(results), file
            )
    counts = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in tally.items())
    print(f"Results: {counts}", file=sys.stderr)


def _count(path: Path) -> int:
    """A file that is missing or empty stops the run at once; one that breaks off, when it does."""
    records = read_records(path)
    next(records)
    count = 1
    with suppress(InputError):
        for _ in records:
            count += 1
    return count
