"""`python -m frigid_training.finetune`: adapt checkpoints to a laboratory's own spectra."""

import argparse
import logging
import math
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch import nn

from frigid.bundle import checksum
from frigid.console import run_command
from frigid.errors import InputError
from frigid.files import replacing
from frigid.formats.spectra import measured_as_mgf
from frigid_training import checkpoints
from frigid_training.data.fragmentation import specimens
from frigid_training.data.spectra import SpectralLibrary, read_library
from frigid_training.fitting import Progress, show_progress, work_folder
from frigid_training.recipe import Optimiser, Recipe, load_recipe
from frigid_training.train_iceberg import intensity_batches, train_intensity, validation_loss
from frigid_training.train_mist import predict_val, spectrum_batches, train_mist

log = logging.getLogger("frigid_training.finetune")

HELD_OUT = "held-out.mgf"
_VAL_ONE_IN = 5
_PASSES = 25  # over the compounds
_STEPS = 10, 1500
_MIST_BATCH, _ICEBERG_BATCH = 192, 32  # at most. A recipe's may be meant for a GPU.
_RATE_SHARE = 0.2  # of the recipe's
_BLENDS = 0, 0.25, 0.5, 0.75, 1


def fine_tune(spectra: Sequence[Path], source: Path, folder: Path, recipe: Recipe) -> None:
    """MIST and ICEBERG's intensities learn. The denoiser is copied."""
    if folder.resolve() == source.resolve():
        raise InputError(f"{folder} holds the checkpoints to start from: choose another with -o")
    mist, header = checkpoints.load_mist(source)
    denoiser, denoiser_header = checkpoints.load_denoiser(source)
    most_atoms = denoiser_header.max_heavy_atoms
    library = read_library(spectra, mist.config.peaks, most_atoms, set(), _VAL_ONE_IN)
    log.info("%d compounds to train on, %d held out", len(library.train), len(library.val))
    inputs = [checksum(path) for path in (*spectra, checkpoints.find(source, checkpoints.MIST))]
    if checkpoints.find(folder, checkpoints.MIST).exists() and not (folder / "tuning").is_dir():
        raise InputError(f"{folder} holds other checkpoints: choose another folder with -o")
    work = work_folder(folder / "tuning", inputs)

    def origin(before: checkpoints.Origin, progress: Progress) -> checkpoints.Origin:
        spent = {f"tuning_{name}": value for name, value in vars(progress).items()}
        name = before.recipe.removesuffix("-tuned") + "-tuned"
        return replace(before, recipe=name, training=before.training | spent)

    def cross_entropy() -> float:
        p, truth = predict_val(mist, library)
        return -(torch.where(truth, p, 1 - p) + 1e-7).log().sum(dim=1).mean().item()

    plan = replace(recipe.mist, network=mist.config, batch=min(recipe.mist.batch, _MIST_BATCH))
    gentle = _gentle(plan.optimiser, library, plan.batch * plan.batches_per_step)
    batches = spectrum_batches(mist, plan, library)
    progress = _no_worse(
        "MIST",
        mist,
        lambda: train_mist(mist, batches, gentle, recipe.seed, work / "mist"),
        cross_entropy,
    )
    checkpoints.save(
        folder / checkpoints.MIST, replace(header, origin=origin(header.origin, progress)), mist
    )

    if checkpoints.find(source, checkpoints.ICEBERG).exists():
        iceberg, about = checkpoints.load_iceberg(source)
        batch = min(recipe.iceberg.batch, _ICEBERG_BATCH)
        steps = replace(recipe.iceberg, network=iceberg.config, batch=batch)
        slow = _gentle(steps.intensity, library, batch * steps.batches_per_step)
        measured = specimens(library.train, iceberg.config.settings)
        draw = intensity_batches(iceberg, steps, measured, work / "iceberg")
        progress = _no_worse(
            "ICEBERG",
            iceberg.intensity,
            lambda: train_intensity(iceberg, draw, slow, recipe.seed, work / "iceberg"),
            validation_loss(iceberg, library.val),
        )
        checkpoints.save(
            folder / checkpoints.ICEBERG,
            replace(about, origin=origin(about.origin, progress)),
            iceberg,
        )

    checkpoints.save(folder / checkpoints.DENOISER, denoiser_header, denoiser)
    for name in checkpoints.LENGTH, checkpoints.FORMULAS, checkpoints.STRUCTURE_PRIOR:
        if (table := checkpoints.find(source, name)).exists():
            shutil.copyfile(table, folder / name)
    with replacing(folder / HELD_OUT) as scratch:
        records = (measured_as_mgf(s, c.smiles) for c in library.val for s in c.measured)
        scratch.write_text("".join(records), encoding="utf-8")


def _gentle(settings: Optimiser, library: SpectralLibrary, batch: int) -> Optimiser:
    steps = int(np.clip(math.ceil(_PASSES * len(library.train) / batch), *_STEPS))
    return replace(
        settings,
        steps=steps,
        warm_up_steps=steps // 10,
        rate=settings.rate * _RATE_SHARE,
        muon_rate=settings.muon_rate and settings.muon_rate * _RATE_SHARE,
        devices=1,
    )


def _no_worse(
    name: str, network: nn.Module, train: Callable[[], Progress], loss: Callable[[], float]
) -> Progress:
    """Keep the blend of old and new weights that suits the held-out compounds best."""
    before = nn.utils.parameters_to_vector(network.cpu().parameters()).detach()
    progress = train()
    after = nn.utils.parameters_to_vector(network.parameters()).detach()

    def loss_at(share: float) -> float:
        nn.utils.vector_to_parameters(torch.lerp(before, after, share), network.parameters())
        return loss()

    losses = [loss_at(share) for share in _BLENDS]
    best = _BLENDS[int(np.argmin(losses))]
    log.info(
        "%s: held-out loss %.3f, now %.3f with %.0f %% of the change",
        name,
        losses[0],
        loss_at(best),
        100 * best,
    )
    return progress


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m frigid_training.finetune", description=__doc__)
    parser.add_argument("spectra", type=Path, nargs="+", help="MGF or MSP, with a SMILES field")
    parser.add_argument("--from", dest="source", type=Path, required=True, help="checkpoints")
    parser.add_argument("-o", "--output", type=Path, required=True, help="folder for the new ones")
    parser.add_argument("--recipe", default="starter", help="that made them (default: starter)")
    given = parser.parse_args(arguments)
    show_progress()
    return run_command(
        lambda: fine_tune(given.spectra, given.source, given.output, load_recipe(given.recipe))
    )


if __name__ == "__main__":
    raise SystemExit(main())
