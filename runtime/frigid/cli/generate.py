"""Propose structures for the spectra in MGF, MSP, mzML, mzXML, SIRIUS or MassSpecGym files."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from frigid.bundle import Bundle
from frigid.cli import batch, common
from frigid.errors import InputError
from frigid.execution.setup import Setup
from frigid.formula.formulas import FormulaFinder
from frigid.libraries.store import libraries_to_use
from frigid.search.options import Options

if TYPE_CHECKING:
    from frigid.execution.cluster import Cluster


def add_arguments(parser: ArgumentParser) -> None:
    common.add_search_arguments(parser)
    common.add_library_argument(parser)
    common.add_store_argument(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="share the work on a Dask cluster")
    batch.add_arguments(parser, Options.top_k)


def run(arguments: Namespace) -> None:
    libraries = libraries_to_use(arguments.library, with_store=arguments.with_store)
    parents = [Path(text) for text in arguments.parent or () if common.is_file(text)]
    also_read = [*(library.source for library in libraries), *parents]
    run_batch = partial(batch.run, arguments, "generate", also_read=also_read)
    if arguments.scheduler:
        setup = Setup(arguments.bundle, arguments.backend, arguments.precision, libraries)
        with _open_cluster(arguments, setup) as cluster:
            finder = FormulaFinder.of_bundle(Bundle.open(arguments.bundle))
            run_batch(cluster.generate_many, cluster.info(), finder, submit=cluster.submit)
    else:
        with common.open_model(arguments) as model:
            finder = model.formula_finder
            run_batch(model.generate_many, model.info(), finder, submit=model.pool.submit)


def _open_cluster(given: Namespace, setup: Setup) -> "Cluster":
    if not find_spec("distributed"):
        raise InputError('--scheduler needs another package: pip install "frigid-ms[cluster]"')
    from frigid.execution.cluster import Cluster

    cluster = Cluster(given.scheduler, setup, given.threads)
    for library in setup.libraries:
        print(f"Using the library {library.name}", file=sys.stderr)
    print("Waiting for a worker to load the bundle", file=sys.stderr)
    return cluster
