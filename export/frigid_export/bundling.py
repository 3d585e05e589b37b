"""Writing a bundle, whole or not at all."""

import logging
import tempfile
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch

from frigid import bundle
from frigid.arrays import Array
from frigid.backends import self_test
from frigid.errors import BundleError, InputError
from frigid_export import conversion, graphs
from frigid_export.calibration import step_inputs
from frigid_export.iceberg_graphs import iceberg_graphs
from frigid_export.quantisation import to_int8
from frigid_training import checkpoints

log = logging.getLogger(__name__)

_OPTIONAL = bundle.STEP_INT8, bundle.GENERATOR, bundle.INTENSITY


def export_bundle(source: Path, target: Path) -> None:
    """Export the checkpoints in `source`. An earlier bundle at `target` is replaced."""
    target = target.resolve()
    present = {path.name for path in target.iterdir()} if target.exists() else set()
    if present and not present >= {bundle.MANIFEST, bundle.STEP}:
        raise InputError(f"{target} holds other files and no bundle: choose another folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        with torch.no_grad(), torch.random.fork_rng():
            torch.manual_seed(0)
            _write(source, new)
        if target.exists():
            # What the user keeps beside the bundle's own files, such as a model card, moves along.
            for name in present - {*_OPTIONAL, *(path.name for path in new.iterdir())}:
                (target / name).rename(new / name)
            target.rename(old)
        new.rename(target)


def _write(source: Path, folder: Path) -> None:
    mist, mist_header = checkpoints.load_mist(source)
    denoiser, header = checkpoints.load_denoiser(source)
    checkpoints.load_length(source).save(folder / bundle.LENGTH)
    checkpoints.load_formulas(source).save(folder / bundle.FORMULAS)
    np.save(folder / bundle.LEXICON, mist.lexicon.numpy())
    (folder / bundle.VOCABULARY).write_bytes(msgspec.json.encode(header.tokens))

    specs, simulator = graphs.all_graphs(mist, denoiser), None
    origins = {checkpoints.MIST: mist_header.origin, checkpoints.DENOISER: header.origin}
    if (source / checkpoints.ICEBERG).exists():
        iceberg, iceberg_header = checkpoints.load_iceberg(source)
        specs += iceberg_graphs(iceberg)
        simulator, origins[checkpoints.ICEBERG] = iceberg.config.settings, iceberg_header.origin

    answers: dict[str, Array] = {}
    for spec in specs:
        log.info("Exporting %s", spec.file)
        model, cases = conversion.to_onnx(spec), conversion.cases(spec)
        _write_graph(model, cases, folder / spec.file)
        if spec.file == bundle.STEP:
            inputs = [*step_inputs(denoiser), *(self_test.part(case, "in") for case in cases)]
            _write_int8(to_int8(model, inputs), cases, folder / bundle.STEP_INT8)
        answers |= {f"{spec.file}/{name}": array for name, array in cases[1].items()}
    np.savez_compressed(folder / bundle.KNOWN_ANSWERS, allow_pickle=False, **answers)

    config = header.config
    manifest = bundle.Manifest(
        format=bundle.FORMAT,
        name=header.origin.recipe,
        licence="; ".join(dict.fromkeys(origin.licence for origin in origins.values())),
        provenance={
            "exporter": f"frigid-ms {version('frigid-ms')}, torch {torch.__version__}",
            **{Path(name).stem: origin.training for name, origin in origins.items()},
            **{name: bundle.checksum(source / name) for name in origins},
        },
        max_heavy_atoms=header.max_heavy_atoms,
        peaks=mist.config.peaks,
        threshold=mist_header.threshold,
        denoiser=bundle.DenoiserSettings(
            config.elements, config.thresholds, config.max_length, graphs.memory_shape(denoiser)
        ),
        files={path.name: bundle.checksum(path) for path in sorted(folder.iterdir())},
        iceberg=simulator,
    )
    (folder / bundle.MANIFEST).write_bytes(
        msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    )


def _write_graph(model: onnx.ModelProto, cases: list[dict[str, Array]], path: Path) -> None:
    conversion.save(model, path)
    if not conversion.reproduces(path, cases, "fp32"):
        raise BundleError(
            f"{path.name} disagrees with PyTorch, so no bundle was written: "
            "check that training did not diverge, and that versions match constraints.txt"
        )


def _write_int8(model: onnx.ModelProto, cases: list[dict[str, Array]], path: Path) -> None:
    conversion.save(model, path)
    if not conversion.reproduces(path, cases, "int8"):
        log.warning("The int8 denoiser is too inexact, so the bundle has only float32")
        path.unlink()
