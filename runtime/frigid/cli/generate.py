"""Propose structures for the spectra in MGF, MSP, mzML, mzXML, SIRIUS or MassSpecGym files."""

from argparse import ArgumentParser, Namespace

from frigid.cli import batch, common
from frigid.elucidator import Elucidator
from frigid.options import Options


def add_arguments(parser: ArgumentParser) -> None:
    common.add_search_arguments(parser)
    batch.add_arguments(parser, Options.top_k)


def run(arguments: Namespace) -> None:
    batch.run(arguments, Elucidator.generate_many)
