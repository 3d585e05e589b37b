"""`python -m frigid_training`: train a recipe."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from frigid.console import run_command
from frigid_training.fitting import show_progress
from frigid_training.recipe import load_recipe
from frigid_training.run import Run

_STAGES = {
    "iceberg": Run.train_iceberg,
    "mist": Run.train_mist,
    "length": Run.train_length,
    "formulas": Run.train_formulas,
    "habits": Run.train_structure_prior,
    "denoiser": Run.train_denoiser,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m frigid_training", description="Train a recipe. Run it again to resume."
    )
    parser.add_argument("recipe", help="starter, large, paper, tiny, or a TOML file")
    parser.add_argument("--data", type=Path, required=True, help="folder with the recipe's files")
    parser.add_argument("-o", "--output", type=Path, required=True, help="folder for checkpoints")
    parser.add_argument("--only", choices=_STAGES, nargs="+", help="train only these, not all")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, in TOML: denoiser.optimiser.minutes=600",
    )
    options = parser.parse_args(arguments)
    show_progress()

    def train() -> None:
        run = Run(load_recipe(options.recipe, tuple(options.set)), options.data, options.output)
        for name, stage in _STAGES.items():
            if not options.only or name in options.only:
                stage(run)

    return run_command(train)


if __name__ == "__main__":
    raise SystemExit(main())
