"""Answering every query of some files, as `generate`, `rank` and `formula` do."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import islice, tee
from pathlib import Path

from frigid.cli import common
from frigid.cli.output import choose_format, open_output
from frigid.errors import InputError
from frigid.execution.survey import Submit, with_coverage
from frigid.formats import read_records, read_spectra
from frigid.formats.results import FORMATS
from frigid.formats.rows import Answer, Row
from frigid.formula.formulas import FormulaFinder
from frigid.formula.run import Query, in_run
from frigid.results import Info, Result, Status
from frigid.search.options import Options

Verb = Callable[..., Iterator[Result]]

_COUNTED_BYTES = 5_000_000  # Larger files are not read twice for the sake of a progress bar.
_LABELS = {Status.OK: "answered", Status.NO_CANDIDATES: "without candidates"}


def add_arguments(parser: ArgumentParser, top_k: int) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    common.add_output_arguments(parser)
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: by OUT's ending; table in a terminal; or tsv)"
    )
    parser.add_argument("--top-k", type=int, default=top_k, metavar="K", help=common.DEFAULT)
    parser.add_argument(
        "--time-limit", type=float, metavar="S", help="cut each search short after so many seconds"
    )
    common.add_formula_arguments(parser)
    common.add_model_arguments(parser)


def run(
    arguments: Namespace,
    name: str,
    verb: Verb,
    info: Info,
    finder: FormulaFinder,
    also_read: Sequence[Path] = (),
    submit: Submit | None = None,
) -> None:
    """Writes `verb`'s result for every query.

    `also_read` are files that its results depend on. With `submit`, each file is first surveyed
    for how well the libraries and parents cover it.
    """
    default = "table" if sys.stdout.isatty() and not arguments.output else "tsv"
    chosen = choose_format(arguments, FORMATS, default)
    writer, files = FORMATS[chosen], arguments.files
    given = common.options_from(arguments)
    options = asdict(given) | {"time_limit": arguments.time_limit}
    counts = [_count(path) for path in files]
    provenance, inputs = _provenance(info, options), [*files, *also_read]
    stamps = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in inputs]
    identity = repr((name, chosen, provenance, stamps))
    verb((), **options)  # Bad arguments stop the run before any file is touched.

    with open_output(
        arguments.output, arguments.force, inputs, identity, writer.assemble
    ) as output:
        if not output.progress.size:
            output.write(writer.header)
        if done := output.tally.total():
            print(f"Resuming after {done} results", file=sys.stderr)
        queries = islice(_queries(files, finder, submit, info, given), done, None)
        answers = _answers(queries, partial(verb, **options), provenance)
        with common.progress(answers, sum(counts) - done if all(counts) else None) as bar:
            for answer in bar:
                text = writer.body(answer)
                with bar.external_write_mode():  # The bar steps aside for the rows.
                    output.write(text, answer.result.status)
        output.write(writer.footer)
    tally = (f"{output.tally[status]} {_LABELS.get(status, status)}" for status in Status)
    print(", ".join(tally), file=sys.stderr)


def _queries(
    files: Sequence[Path],
    finder: FormulaFinder,
    submit: Submit | None,
    info: Info,
    options: Options,
) -> Iterator[tuple[Path, Query]]:
    """Each file is one run. A resumed job reads them from the start, to get the same contexts."""
    for path in files:
        queries = in_run(read_spectra(path), finder, options)
        for query in with_coverage(queries, submit, info, options) if submit else queries:
            yield path, query


def _answers(read: Iterator[tuple[Path, Query]], verb: Verb, provenance: Row) -> Iterator[Answer]:
    """Has `verb` answer the queries in order."""
    sources, queries = tee(read)
    results = verb(query for _, query in queries)
    for result, (path, query) in zip(results, sources, strict=False):
        yield Answer(result, query, path, provenance)


def _provenance(info: Info, options: dict[str, object]) -> dict[str, object]:
    used = {"backend": info.backend, "precision": info.precision, "library": info.library or None}
    settings = options | used | {"seed": None}
    return {
        "version": info.version,
        "bundle": info.bundle,
        "settings": " ".join(f"{k}={v}" for k, v in settings.items() if v is not None),
        "seed": options["seed"],
    }


def _count(path: Path) -> int:
    """The number of queries, or 0 if it is unknown. A missing or empty file raises at once."""
    records = read_records(path)
    next(records)
    if path.stat().st_size < _COUNTED_BYTES:
        with suppress(InputError):
            return 1 + sum(1 for _ in records)
    return 0
