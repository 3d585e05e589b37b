"""Simulate the fragment spectra of structures."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from frigid.cli import common
from frigid.errors import InputError
from frigid.formats.spectra import write_mgf, write_msp
from frigid.formats.structures import Listed, read_structures
from frigid.options import Acquisition
from frigid.result import Simulation

_WRITERS = {"mgf": write_mgf, "msp": write_msp}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("smiles", nargs="*", metavar="SMILES")
    parser.add_argument("-i", "--input", type=Path, metavar="FILE", help="SMILES list, SDF or CSV")
    common.add_output_arguments(parser)
    parser.add_argument("--format", choices=_WRITERS, help="(default: by OUT's ending, or mgf)")
    parser.add_argument("--adduct", default=Acquisition.adduct, help=common.DEFAULT)
    parser.add_argument(
        "--collision-energy", metavar="E", help="such as 35, 20,40 or 'NCE 30' (default: a mixture)"
    )
    parser.add_argument("--instrument", metavar="I", help="Orbitrap or QTOF (default: unknown)")
    common.add_model_arguments(parser)


def run(options: Namespace) -> None:
    listed = [Listed(smiles) for smiles in options.smiles]
    listed += read_structures(options.input) if options.input else []
    if not listed:
        raise InputError("there is nothing to simulate: give a SMILES, or a file with --input")
    acquisition = Acquisition.of(options.adduct, options.collision_energy, options.instrument)
    refused = []

    def simulations() -> Iterator[tuple[str, Simulation]]:
        answers = model.simulate_many((item.smiles for item in listed), **vars(acquisition))
        for item, answer in common.progress(zip(listed, answers, strict=True), len(listed)):
            if isinstance(answer, InputError):
                refused.append(item)
                print(f"Left out {item.label!r}: {answer}", file=sys.stderr)
            else:
                yield item.label, answer

    with common.open_model(options) as model:
        model.simulate("CCO", **vars(acquisition))  # What would refuse them all stops the run.
        with common.open_output(options, [options.input] if options.input else []) as file:
            _WRITERS[common.output_format(options, _WRITERS, "mgf")](simulations(), file)
    if refused:
        raise InputError(f"{len(refused)} of {len(listed)} structures could not be simulated")
