"""Fit a bundle's score and confidence on spectra whose SMILES are known."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from frigid import bundle
from frigid.cli import common
from frigid.evaluation.calibration import calibrate, write_calibrated
from frigid.evaluation.tasks import Trial


def add_arguments(parser: ArgumentParser) -> None:
    common.add_labelled_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the calibrated bundle"
    )
    common.add_search_arguments(parser)
    common.add_model_arguments(parser)


def run(arguments: Namespace) -> None:
    cases, options = common.read_labelled(arguments), common.options_from(arguments)
    with bundle.writing(arguments.output) as folder, common.open_model(arguments) as model:
        calibration = calibrate(Trial(model, cases, options, False, common.progress))
        write_calibrated(model.bundle, calibration, folder)
    print(f"Calibrated {arguments.output} on {calibration.spectra} spectra", file=sys.stderr)
