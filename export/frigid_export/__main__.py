"""`python -m frigid_export`: make a bundle."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from frigid.console import run_command
from frigid_export.bundling import export_bundle


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m frigid_export", description="Make a bundle.")
    parser.add_argument("checkpoints", type=Path, help="the folder that training wrote")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the bundle's folder")
    options = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("frigid_export").setLevel(logging.INFO)
    return run_command(lambda: export_bundle(options.checkpoints, options.output))


if __name__ == "__main__":
    raise SystemExit(main())
