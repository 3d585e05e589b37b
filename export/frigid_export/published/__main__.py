"""Make a bundle of the authors' checkpoints. What is left out comes from the starter."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from frigid.console import run_command
from frigid_export.published.denoiser import TOKENIZER_REPOSITORY
from frigid_export.published.importing import Sources, import_bundle


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("frigid import", description=__doc__)
    parser.add_argument("--mist", type=Path, metavar="F", help="such as mist_msg_aug.ckpt")
    parser.add_argument("--denoiser", type=Path, metavar="F", help="DLM.ckpt")
    parser.add_argument("--iceberg", type=Path, nargs=2, metavar=("GENERATOR", "INTENSITY"))
    parser.add_argument("--length", type=Path, metavar="F", help="a .joblib (default: ours)")
    parser.add_argument(
        "--tokenizer",
        type=Path,
        metavar="F",
        help=f"tokenizer.json (default: downloaded from Hugging Face, {TOKENIZER_REPOSITORY})",
    )
    parser.add_argument(
        "--precision",
        choices=("auto", "fp32"),
        default="auto",
        help="auto adds int8 graphs, if they agree with fp32",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    given = parser.parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("frigid_export").setLevel(logging.INFO)
    sources = Sources(given.mist, given.denoiser, given.iceberg, given.length, given.tokenizer)
    return run_command(lambda: import_bundle(sources, given.output, given.precision == "auto"))


if __name__ == "__main__":
    raise SystemExit(main())
