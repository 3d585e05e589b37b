"""The `frigid` command."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version

from frigid.cli import evaluate, formula, generate, serve, simulate
from frigid.console import run_command


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("frigid", description="Propose structures for MS/MS spectra.")
    parser.add_argument("--version", action="version", version=version("frigid-ms"))
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (generate, formula, simulate, evaluate, serve):
        name = module.__name__.rpartition(".")[2]
        verb = verbs.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(verb)
        verb.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    return run_command(lambda: options.run(options))
