"""Show which back ends can run a bundle here, and how to get the others."""

import platform
from argparse import ArgumentParser, Namespace
from importlib import metadata
from pathlib import Path

from frigid.backends import BACKENDS
from frigid.bundle import Bundle
from frigid.elucidator import Elucidator
from frigid.errors import BackendError, FrigidError
from frigid.files import cache_folder

_PACKAGES = (
    *("frigid-ms", "rdkit", "onnxruntime", "onnxruntime-gpu", "tensorrt", "tensorrt-rtx"),
    *("cuda-bindings", "torch", "distributed"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="(default: the starter)")


def run(arguments: Namespace) -> None:
    _show("Python", f"{platform.python_version()} on {platform.platform()}")
    for package in _PACKAGES:
        versions = (found.version for found in metadata.distributions(name=package))
        _show(package, next(versions, "not installed"))
    _show("Cache", cache_folder("").as_posix())
    _show("Bundle", Bundle.open(arguments.bundle).manifest.label)
    usable = []
    for name in BACKENDS:
        try:
            with Elucidator(arguments.bundle, name) as model:
                _show(f"--backend {name}", f"passes the known-answer test in {model.precision}")
                usable.append(name)
        except FrigidError as error:
            _show(f"--backend {name}", f"not usable: {error}")
    if not usable:
        raise BackendError("no back end can run this bundle")
    _show("--backend auto", f"takes {usable[0]}")


def _show(label: str, text: str) -> None:
    print(f"{label:20}{text}")
