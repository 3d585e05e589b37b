"""Training MIST, and measuring it on the validation compounds."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from frigid.arrays import Floats
from frigid.chemistry.molecules import tanimoto
from frigid.networks.batching import in_batches
from frigid_training import losses
from frigid_training.data import spectra
from frigid_training.data.augmentation import MeasuredSpectra
from frigid_training.data.mist_batches import SpectrumBatches
from frigid_training.data.peak_tables import peak_table, trimmed, with_bag
from frigid_training.data.tables import training_device
from frigid_training.fitting import Loss, Progress, Task, fit
from frigid_training.networks.mist import Mist
from frigid_training.recipe import MistRecipe, Optimiser

_LOSSES: dict[str, Loss] = {
    "cross-entropy": losses.fingerprint_cross_entropy,
    "cosine": losses.fingerprint_cosine,
}
_HIDDEN = "layers", "set_layers", "mix", "more_mixes", "widen", "detect"
_VAL_BATCH = 64


def new_mist(recipe: MistRecipe, library: spectra.SpectralLibrary) -> Mist:
    network = Mist(recipe.network)
    lexicon = spectra.build_lexicon(library.train, recipe.network.peaks, len(network.lexicon))
    network.lexicon.copy_(torch.from_numpy(lexicon))
    if not recipe.network.growth_stages:
        # Starting from each bit's frequency saves the steps that it takes to learn it.
        network.head.bias.data = torch.from_numpy(bit_frequency(library)).float().logit()
    return network


def spectrum_batches(
    network: Mist, recipe: MistRecipe, library: spectra.SpectralLibrary
) -> SpectrumBatches:
    fingerprints = torch.from_numpy(np.stack([compound.fingerprint for compound in library.train]))
    measured, device = MeasuredSpectra.of(library.train, recipe), training_device()
    return SpectrumBatches(measured, fingerprints.to(device), recipe, network.lexicon.to(device))


def train_mist(
    network: Mist, batches: SpectrumBatches, settings: Optimiser, seed: int, folder: Path
) -> Progress:
    hidden = [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and name.startswith(_HIDDEN)
    ]
    return fit(Task(network, hidden, batches, _LOSSES[batches.recipe.loss], settings), seed, folder)


def calibrate(network: Mist, predicted: Tensor, truth: Tensor) -> None:
    """Platt scaling: the network is surer of compounds it has seen than it should be of others."""
    if network.config.growth_stages:
        return
    logits, truth = predicted.logit(1e-9).clamp(max=20), truth.float()
    line = logits.new_tensor([1.0, 0.0], requires_grad=True)
    optimiser = torch.optim.LBFGS([line], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        scaled = logits * line[0] + line[1]
        nats = nn.functional.binary_cross_entropy_with_logits(scaled, truth) * truth.shape[1]
        nats.backward()  # type: ignore[no-untyped-call]
        return nats

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    slope, intercept = line.tolist()
    network.head.weight.data *= slope
    network.head.bias.data = network.head.bias.data * slope + intercept


def bit_frequency(library: spectra.SpectralLibrary) -> Floats:
    """The smoothed share of training compounds that have each bit."""
    counts = np.sum([compound.fingerprint for compound in library.train], axis=0)
    return np.asarray((counts + 0.5) / (len(library.train) + 1))


@torch.no_grad()
def predict_val(network: Mist, library: spectra.SpectralLibrary) -> tuple[Tensor, Tensor]:
    """Predicted and true fingerprints of each validation ion: merged, and from one spectrum."""
    peaks = network.config.peaks
    rng = np.random.default_rng(0)
    ions, truth = [], []
    for compound in library.val:
        single = compound.spectra[rng.integers(len(compound.spectra))]
        for ion in (*spectra.merged_by_adduct(compound, peaks), single):
            ions.append(ion)
            truth.append(compound.fingerprint)
    network, predicted = network.to(training_device()), []
    for some in in_batches(ions, _VAL_BATCH):
        inputs = with_bag(trimmed(peak_table(some, peaks)), peaks, network.lexicon)
        predicted.append(network(**inputs))
    return torch.cat(predicted), torch.from_numpy(np.stack(truth)).to(training_device())


def best_threshold(predicted: Tensor, truth: Tensor) -> tuple[float, float]:
    """The bit threshold with the highest mean Tanimoto similarity, and that similarity."""
    thresholds, probabilities = np.arange(2, 80) / 100, predicted.cpu().numpy()
    bits = truth.cpu().numpy()
    similarity = [tanimoto(probabilities >= threshold, bits).mean() for threshold in thresholds]
    return float(thresholds[np.argmax(similarity)]), float(max(similarity))
