"""Score a bundle on spectra whose SMILES are known."""

import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from frigid.chemistry.molecules import parse_smiles
from frigid.cli import common
from frigid.errors import InputError
from frigid.evaluation.metrics import summarise
from frigid.evaluation.tasks import TASKS, Case, Trial
from frigid.formats import read_records


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--task", choices=TASKS, default="structures", help=common.DEFAULT)
    parser.add_argument("--fold", help="score only the records of this fold, such as test")
    parser.add_argument("--mces", action="store_true", help="add myopic MCES, which is slow")
    common.add_search_arguments(parser)
    common.add_formula_arguments(parser)
    common.add_model_arguments(parser)


def run(arguments: Namespace) -> None:
    if arguments.mces and not find_spec("myopic_mces"):
        raise InputError("--mces needs another package: pip install myopic-mces")
    cases, options = _read(arguments.file, arguments.fold), common.options_from(arguments)
    with common.open_model(arguments) as model:
        outcome = TASKS[arguments.task](
            Trial(model, cases, options, arguments.mces, common.progress)
        )
    print(f"{len(cases)} spectra, {outcome.refused} refused; 95 % intervals")
    for name, value in summarise(outcome.rows).items():
        print(f"{name:35}{value}")
    print(f"{'Seconds per spectrum':35}{outcome.seconds / len(cases):.3f}")


def _read(path: Path, fold: str | None) -> list[Case]:
    cases = []
    for record in read_records(path):
        if fold and (record.get("fold") or "").lower() != fold.lower():
            continue
        if (truth := parse_smiles(record.get("smiles") or "")) is None:
            print(f"Left out the record at {record.place}: no readable SMILES", file=sys.stderr)
        else:
            cases.append(Case(record.spectrum(), truth))
    if not cases:
        where = f" in the fold {fold!r}" if fold else ""
        raise InputError(f"{path} has no record with a SMILES{where}: add the known structures")
    return cases
