"""Answering every query of some files, as `generate` and `formula` both do."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice, tee
from pathlib import Path

from frigid.cli import common
from frigid.cli.output import open_output
from frigid.elucidator import Elucidator
from frigid.errors import InputError
from frigid.formats import read_records
from frigid.formats.results import FORMATS
from frigid.result import Result, Status

_COUNTED_BYTES = 20_000_000  # Larger files are not read twice for the sake of a progress bar.
_LABELS = {Status.OK: "answered", Status.NO_CANDIDATES: "without candidates"}


def add_arguments(parser: ArgumentParser, top_k: int) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    common.add_output_arguments(parser)
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: by OUT's ending; table in a terminal; or tsv)"
    )
    parser.add_argument("--top-k", type=int, default=top_k, metavar="K", help=common.DEFAULT)
    common.add_formula_arguments(parser)
    common.add_model_arguments(parser)


def run(arguments: Namespace, verb: Callable[..., Iterator[Result]]) -> None:
    files, options = arguments.files, asdict(common.options_from(arguments))
    counts = [_count(path) for path in files]
    default = "table" if sys.stdout.isatty() and not arguments.output else "tsv"
    chosen = common.output_format(arguments, FORMATS, default)
    with common.open_model(arguments) as model:
        provenance = _provenance(model, options)
        inputs = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in files]
        identity = repr((verb.__name__, chosen, provenance, inputs))
        with open_output(arguments.output, arguments.force, files, identity) as output:
            if not output.progress.size:
                output.write(FORMATS[chosen].header)
            if done := output.tally.total():
                print(f"Resuming after {done} results", file=sys.stderr)
            records = ((path, record) for path in files for record in read_records(path))
            sources, queries = tee(islice(records, done, None))
            results = verb(model, (record.spectrum() for _, record in queries), **options)
            with common.progress(results, sum(counts) - done if all(counts) else None) as bar:
                for result, (path, _) in zip(bar, sources, strict=False):
                    text = FORMATS[chosen].body(result, provenance | {"file": path.name})
                    with bar.external_write_mode():  # The bar steps aside for the rows.
                        output.write(text, result.status)
    tally = (f"{output.tally[status]} {_LABELS.get(status, status)}" for status in Status)
    print(", ".join(tally), file=sys.stderr)


def _provenance(model: Elucidator, options: dict[str, object]) -> dict[str, object]:
    settings = options | {"precision": model.precision, "seed": None}
    return {
        "version": version("frigid-ms"),
        "bundle": model.manifest.label,
        "settings": " ".join(f"{k}={v}" for k, v in settings.items() if v is not None),
        "seed": options["seed"],
    }


def _count(path: Path) -> int:
    """0 if unknown. A missing or empty file stops the run now; one that breaks off, later."""
    records = read_records(path)
    next(records)
    if path.stat().st_size < _COUNTED_BYTES:
        with suppress(InputError):
            return 1 + sum(1 for _ in records)
    return 0
