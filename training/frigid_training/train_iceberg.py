"""Training ICEBERG: the generator, then the intensity model on the generator's fragments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from msgspec import structs
from torch import Tensor, nn

from frigid.networks.batching import stack
from frigid.networks.iceberg.fragments import Fragments
from frigid_training import losses
from frigid_training.data import fragmentation as data
from frigid_training.data.caching import cached_chunks
from frigid_training.data.intensity_batches import IntensityBatches, measured_tables
from frigid_training.data.ion_tables import IonRules
from frigid_training.data.spectra import Compound
from frigid_training.data.tables import training_device
from frigid_training.fitting import Progress, Task, fit
from frigid_training.networks.as_graph import tensors
from frigid_training.networks.iceberg import Iceberg
from frigid_training.recipe import IcebergRecipe, Optimiser

Batches = IntensityBatches | data.SpecimenBatches[Fragments]


def train_generator(
    network: Iceberg,
    recipe: IcebergRecipe,
    specimens: Sequence[data.Specimen],
    seed: int,
    folder: Path,
) -> Progress:
    shared, cache = (network.config.settings,), folder / "cache"
    labels = cached_chunks(data.label, specimens, shared, cache, "Labelling fragments")
    breaks = data.SpecimenBatches(specimens, labels, data.generator_example, recipe)
    generator = network.generator
    task = Task(generator, _hidden(generator), breaks, losses.removed_atoms, recipe.generator)
    return fit(task, seed, folder / "generator")


def intensity_batches(
    network: Iceberg, recipe: IcebergRecipe, specimens: Sequence[data.Specimen], folder: Path
) -> Batches:
    """The published design's examples are too large to keep, so they are made as they are drawn."""
    settings = network.config.settings
    if settings.encode_once and settings.bins is None:
        tables = measured_tables(network.to(training_device()), specimens, recipe.merged_share)
        return IntensityBatches(recipe, IonRules.of(settings), tables)
    shared, cache = (network.config, network.arrays()), folder / "cache"
    grown = cached_chunks(data.generate, specimens, shared, cache, "Fragmenting")
    return data.SpecimenBatches(specimens, grown, data.intensity_example, recipe)


def train_intensity(
    network: Iceberg, draw: Batches, settings: Optimiser, seed: int, folder: Path
) -> Progress:
    intensity = network.intensity
    loss = partial(losses.spectrum_cosine, cross_entropy=draw.recipe.cross_entropy)
    return fit(Task(intensity, _hidden(intensity), draw, loss, settings), seed, folder)


def train_teacher(
    student: Iceberg, batches: IntensityBatches, seed: int, folder: Path
) -> tuple[Iceberg, Progress]:
    """A larger intensity model on the student's fragments."""
    teachers = batches.recipe.teachers
    assert teachers
    torch.manual_seed(seed)
    teacher = Iceberg(structs.replace(student.config, intensity=teachers.network)).eval()
    teacher.generator.load_state_dict(student.generator.state_dict())
    draw = replace(batches, recipe=structs.replace(batches.recipe, batch=teachers.batch))
    return teacher, train_intensity(teacher, draw, teachers.optimiser, seed, folder)


def validation_loss(network: Iceberg, compounds: Sequence[Compound]) -> Callable[[], float]:
    """Measures the intensity model as it then is, on each compound's first and merged spectra."""
    settings = network.config.settings
    specimens = data.specimens(compounds, settings)
    grown = data.generate(specimens, network.config, network.arrays())
    batches = [
        tensors(
            stack(
                [
                    data.intensity_example(s.molecule, s.measurements[i], g[i], settings)
                    for i in (0, -1)
                ]
            )
        )
        for s, g in zip(specimens, grown, strict=True)
    ]

    @torch.no_grad()
    def measure() -> float:
        intensity = network.intensity.cpu()
        return fmean(losses.spectrum_cosine(intensity, batch).item() for batch in batches)

    return measure


def _hidden(network: nn.Module) -> list[Tensor]:
    ends = ("project", "from_cuts", "head", "value", "attention")
    return [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear) and not name.endswith(ends)
    ]
