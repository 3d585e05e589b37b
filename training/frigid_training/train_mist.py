"""Training MIST, and measuring it on the validation compounds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from frigid.arrays import Bools, Floats
from frigid.chemistry.molecules import tanimoto
from frigid_training import losses
from frigid_training.data import spectra
from frigid_training.data.mist_batches import SpectrumBatches
from frigid_training.data.simulated import SimulatedSpectrum
from frigid_training.fitting import Loss, Progress, Task, fit
from frigid_training.networks.mist import Mist
from frigid_training.recipe import MistRecipe

_LOSSES: dict[str, Loss] = {
    "cross-entropy": losses.fingerprint_cross_entropy,
    "cosine": losses.fingerprint_cosine,
}
_HIDDEN = "layers", "mix", "more_mixes", "widen", "detect"
_VAL_BATCH = 32


def new_mist(recipe: MistRecipe, library: spectra.SpectralLibrary) -> Mist:
    network = Mist(recipe.network)
    lexicon = spectra.build_lexicon(library.train, recipe.network.peaks, len(network.lexicon))
    network.lexicon.copy_(torch.from_numpy(lexicon))
    if not recipe.network.growth_stages:
        # Starting from each bit's frequency saves the steps that it takes to learn it.
        network.head.bias.data = torch.from_numpy(bit_frequency(library)).float().logit()
    return network


def train_mist(
    network: Mist,
    recipe: MistRecipe,
    library: spectra.SpectralLibrary,
    simulated: Sequence[SimulatedSpectrum],
    seed: int,
    folder: Path,
) -> Progress:
    hidden = [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and name.startswith(_HIDDEN)
    ]
    draw = SpectrumBatches(library.train, recipe, network.lexicon.numpy(), simulated)
    task, progress = Task(network, hidden, draw, _LOSSES[recipe.loss], recipe.optimiser), Progress()
    if first := recipe.pretraining:
        mixed = replace(draw, simulated_share=first.share)
        pretraining = replace(task, draw=mixed, settings=first.optimiser)
        progress = fit(pretraining, seed + 1, folder / "pretraining")
        task = replace(task, draw=replace(draw, simulated_share=first.later_share))
    return progress + fit(task, seed, folder)


def calibrate(network: Mist, library: spectra.SpectralLibrary) -> None:
    """Platt scaling: the network is surer of compounds it has seen than it should be of others."""
    head, (predicted, truth) = network.head, predict_val(network, library)
    logits = torch.from_numpy(predicted).logit(1e-9).clamp(max=20).reshape(-1, 1)
    line = LogisticRegression().fit(logits.numpy(), truth.ravel())
    head.weight.data *= line.coef_.item()
    head.bias.data = head.bias.data * line.coef_.item() + line.intercept_.item()


def bit_frequency(library: spectra.SpectralLibrary) -> Floats:
    """The smoothed share of training compounds that have each bit."""
    counts = np.sum([compound.fingerprint for compound in library.train], axis=0)
    return np.asarray((counts + 0.5) / (len(library.train) + 1))


@torch.no_grad()
def predict_val(network: Mist, library: spectra.SpectralLibrary) -> tuple[Floats, Bools]:
    """Predicted and true fingerprints of each validation ion: merged, and from one spectrum."""
    peaks = network.config.peaks
    rng = np.random.default_rng(0)
    ions, truth = [], []
    for compound in library.val:
        single = compound.spectra[rng.integers(len(compound.spectra))]
        for ion in (*spectra.merged_by_adduct(compound, peaks), single):
            ions.append(ion)
            truth.append(compound.fingerprint)
    predicted = [
        network(**spectra.to_batch(ions[i : i + _VAL_BATCH], peaks, network.lexicon.numpy()))
        for i in range(0, len(ions), _VAL_BATCH)
    ]
    return torch.cat(predicted).numpy(), np.stack(truth)


def best_threshold(predicted: Floats, truth: Bools) -> tuple[float, float]:
    """The bit threshold with the highest mean Tanimoto similarity, and that similarity."""
    thresholds = np.arange(2, 80) / 100
    similarity = [tanimoto(predicted >= threshold, truth).mean() for threshold in thresholds]
    return float(thresholds[np.argmax(similarity)]), float(max(similarity))
