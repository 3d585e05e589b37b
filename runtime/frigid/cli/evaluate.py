"""Score a bundle on spectra whose SMILES are known."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from frigid.cli import common
from frigid.errors import InputError
from frigid.evaluation.metrics import summarise
from frigid.evaluation.tasks import TASKS, Trial


def add_arguments(parser: ArgumentParser) -> None:
    common.add_labelled_arguments(parser)
    parser.add_argument("--task", choices=TASKS, default="structures", help=common.DEFAULT)
    parser.add_argument("--mces", action="store_true", help="add myopic MCES, which is slow")
    common.add_search_arguments(parser)
    common.add_library_argument(parser)
    common.add_formula_arguments(parser)
    common.add_model_arguments(parser)


def run(arguments: Namespace) -> None:
    if arguments.mces and not find_spec("myopic_mces"):
        raise InputError("--mces needs another package: pip install myopic-mces")
    cases, options = common.read_labelled(arguments), common.options_from(arguments)
    with common.open_model(arguments) as model:
        outcome = TASKS[arguments.task](
            Trial(model, cases, options, arguments.mces, common.progress)
        )
    print(f"{len(cases)} spectra, {outcome.refused} refused; 95 % intervals")
    for name, value in summarise(outcome.rows).items():
        print(f"{name:35}{value}")
    for name, figure in outcome.figures.items():
        print(f"{name:35}{figure:.3f}")
    print(f"{'Seconds per spectrum':35}{outcome.seconds / len(cases):.3f}")
