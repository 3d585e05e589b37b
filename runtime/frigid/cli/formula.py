"""Rank the molecular formulas and adducts that fit each spectrum."""

from argparse import ArgumentParser, Namespace

from frigid.cli import batch
from frigid.elucidator import Elucidator


def add_arguments(parser: ArgumentParser) -> None:
    batch.add_arguments(parser, top_k=5)


def run(arguments: Namespace) -> None:
    batch.run(arguments, Elucidator.formula_many)
