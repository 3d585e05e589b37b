"""A recipe: every setting of a training run, read from TOML."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from frigid.bundle.settings import Settings
from frigid.errors import InputError
from frigid.networks.denoiser.tokens import TokenKind
from frigid_training.networks.iceberg import IcebergConfig, IntensityConfig
from frigid_training.networks.layers import DenoiserConfig
from frigid_training.networks.mist import MistConfig

Cuts = Literal["none", "brics"]
Count = Annotated[int, msgspec.Meta(gt=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class StructureList(Settings, frozen=True):
    path: str
    weight: float = 1.0  # its share of the examples, relative to the others
    limit: Count | None = None


class Data(Settings, frozen=True):
    spectra: tuple[str, ...]
    structures: tuple[StructureList, ...]
    exclude: tuple[str, ...]
    max_heavy_atoms: Count
    compound_weight: float  # the share, beside the lists', of the training spectra's compounds


class Optimiser(Settings, frozen=True):
    """A run ends after `steps` or `minutes`, whichever comes first."""

    steps: Count
    rate: Positive
    warm_up_steps: Count
    decay_share: Positive  # The rate falls to zero over this last part of the run.
    weight_decay: float
    clip: Positive
    ema: Share
    minutes: Positive | None = None
    decay: Literal["linear", "cosine"] = "linear"
    muon_rate: Positive | None = None  # If set, Muon updates the hidden matrices.
    devices: Count = 1  # the most GPUs or CPU processes to use; each draws its own batches
    bfloat16: bool = False  # where the hardware has it
    compile: bool = False  # the denoiser's layers; needs a C++ compiler


class Pretraining(Settings, frozen=True):
    """On spectra that ICEBERG simulates for listed structures, and maybe measured ones."""

    structures: Count
    optimiser: Optimiser
    share: Share  # of examples that are simulated
    later_share: Share  # and in the training that follows
    versions: Count = 1  # spectra of each structure, under different conditions


class MistRecipe(Settings, frozen=True):
    network: MistConfig
    optimiser: Optimiser
    batch: Count
    loss: Literal["cross-entropy", "cosine"]
    merged_share: Share  # of examples that pool several spectra of one ion
    peak_dropout: Share
    batches_per_step: Count = 1
    stray_peaks: Share = 0  # the most of other molecules' peaks that a simulated spectrum gets
    further_losses: Share = 0  # and the most of its own that also lose a small molecule
    pretraining: Pretraining | None = None


class DenoiserRecipe(Settings, frozen=True):
    network: DenoiserConfig
    optimiser: Optimiser
    cuts: Cuts
    tokens: TokenKind
    vocabulary_size: Count
    batch_tokens: Count
    batches_per_step: Count
    clean_share: Share  # of examples with the true fingerprint and not MIST's
    time_power: float  # A masked token weighs t ** -time_power; 1 gives the ELBO.
    prefix_share: Share  # of batches that are masked from each position on, and not at random
    any_root_share: Share = 0  # of examples that are written from a random atom
    peakless_share: Share = 0  # of examples without peaks, for a network that reads them
    tuning: Optimiser | None = None  # further training, in which:
    measured_share: Share = 0  # of steps take measured spectra in place of simulated ones

    def __post_init__(self) -> None:
        if self.prefix_share and not self.network.ordered:
            raise ValueError("prefix_share needs an ordered network")
        if self.any_root_share and (self.tokens, self.cuts) != ("atom", "none"):
            raise ValueError("any_root_share needs atom tokens without cuts")


class Teachers(Settings, frozen=True):
    """Larger intensity models, which simulate the spectra that the other networks learn from."""

    count: Count
    network: IntensityConfig
    optimiser: Optimiser
    batch: Count
    share: Share  # of the shipped intensity model's batches that they simulated


class IcebergRecipe(Settings, frozen=True):
    network: IcebergConfig
    generator: Optimiser
    intensity: Optimiser
    batch: Count
    batches_per_step: Count
    merged_share: Share  # of examples that pool all of an ion's energies, as an unknown one
    instrument_dropout: Share
    cross_entropy: float = 0  # its weight beside the cosine
    teachers: Teachers | None = None


class LengthRecipe(Settings, frozen=True):
    examples: Count
    stages: Count
    rate: Positive
    depth: int  # of each tree; 0 fits lines instead


class FormulasRecipe(Settings, frozen=True):
    compounds: Count  # whose spectra the weights are fitted on
    rare_parts: Count  # the commonest combinations of elements beside C, H, N and O are searched
    catalogues: tuple[str, ...] = ()  # tables that add cations and large molecules to the prior


class StructurePriorRecipe(Settings, frozen=True):
    structures: Count = 300_000  # whose atom environments are counted
    cut_structures: Count = 40_000  # Of those, so many are also cut into groups.


class Recipe(Settings, frozen=True):
    name: str
    licence: str
    seed: int
    data: Data
    mist: MistRecipe
    denoiser: DenoiserRecipe
    length: LengthRecipe
    formulas: FormulasRecipe
    iceberg: IcebergRecipe
    habits: StructurePriorRecipe = StructurePriorRecipe()

    def __post_init__(self) -> None:
        denoiser, pretraining = self.denoiser, self.mist.pretraining
        if not pretraining:
            reads_spectra = denoiser.clean_share < 1 or denoiser.network.peaks or denoiser.tuning
            if reads_spectra or self.iceberg.teachers:
                raise ValueError(
                    "without mist.pretraining there are no simulated spectra: set "
                    "denoiser.clean_share = 1, and leave out its peaks and tuning, and teachers"
                )
            return
        peaks, simulator = self.mist.network.peaks, self.iceberg.network.settings
        if not (simulator.encode_once and simulator.bins is None and peaks.bare_fragments):
            raise ValueError(
                "mist.pretraining needs an ICEBERG with encode_once and no bins, and bare_fragments"
            )
        readers = {(s.elements, s.adducts) for s in (peaks, simulator, denoiser.network.peaks) if s}
        if len(readers) > 1 or denoiser.network.elements != peaks.elements:
            raise ValueError("mist.pretraining needs the same elements and adducts in each network")
        if denoiser.measured_share and pretraining.share < 1:
            raise ValueError(
                "denoiser.measured_share needs a MIST that has not seen those spectra: "
                "set mist.pretraining.share = 1"
            )


def load_recipe(name: str, overrides: tuple[str, ...] = ()) -> Recipe:
    """Read a built-in recipe or a TOML file. An override is a line of TOML: ``seed=1``."""
    built_in = files("frigid_training") / "recipes" / f"{name}.toml"
    try:
        values = msgspec.toml.decode((built_in if built_in.is_file() else Path(name)).read_bytes())
        for line in overrides:
            _merge(values, msgspec.toml.decode(line))
        return msgspec.convert(values, Recipe)
    except OSError:
        raise InputError(
            f"no recipe {name!r}: give starter, large, paper, tiny or a TOML file"
        ) from None
    except msgspec.MsgspecError as error:
        raise InputError(f"the recipe {name} or a --set option is wrong: {error}") from None


def _merge(values: dict[str, object], changes: dict[str, object]) -> None:
    for key, new in changes.items():
        if isinstance(new, dict) and isinstance(old := values.get(key), dict):
            _merge(old, new)
        else:
            values[key] = new
