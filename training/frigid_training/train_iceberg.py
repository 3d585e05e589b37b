"""Training ICEBERG: the generator, then the intensity model on the generator's fragments."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from frigid_training import losses
from frigid_training.data import fragmentation as data
from frigid_training.data.caching import cached_map
from frigid_training.data.spectra import Compound
from frigid_training.fitting import Progress, Task, fit
from frigid_training.networks.iceberg import Iceberg
from frigid_training.recipe import IcebergRecipe


def train_iceberg(
    recipe: IcebergRecipe, compounds: Sequence[Compound], seed: int, folder: Path
) -> tuple[Iceberg, Progress]:
    torch.manual_seed(seed)
    network, settings = Iceberg(recipe.network), recipe.network.settings
    subjects, cache = data.subjects(compounds, settings), folder / "cache"

    labels = cached_map(data.label, subjects, (settings,), cache, "Labelling fragments")
    breaks = data.SubjectBatches(subjects, labels, data.generator_example, recipe)
    generator = network.generator
    task = Task(generator, _hidden(generator), breaks, losses.removed_atoms, recipe.generator)
    first = fit(task, seed, folder / "generator")

    weights = {name: tensor.numpy() for name, tensor in generator.state_dict().items()}
    grown = cached_map(data.generate, subjects, (recipe.network, weights), cache, "Fragmenting")
    spectra = data.SubjectBatches(subjects, grown, data.intensity_example, recipe)
    intensity = network.intensity
    task = Task(intensity, _hidden(intensity), spectra, losses.spectrum_cosine, recipe.intensity)
    second = fit(task, seed, folder / "intensity")
    return network, Progress(**{k: v + vars(second)[k] for k, v in vars(first).items()})


def _hidden(network: nn.Module) -> list[Tensor]:
    ends = ("project", "from_cuts", "head", "value", "attention")
    return [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and not name.endswith(ends)
    ]
