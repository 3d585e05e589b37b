"""A whole training run: each stage reads the data that it needs, and leaves a checkpoint."""

import copy
import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import torch

from frigid.bundle.settings import Settings
from frigid.files import replacing
from frigid_training import checkpoints
from frigid_training.data import lists, spectra, structures
from frigid_training.data.augmentation import MeasuredSpectra
from frigid_training.data.corpus import Corpus, Source, build_corpus, tabulate, unpack
from frigid_training.data.fragmentation import Specimen, specimens
from frigid_training.data.intensity_batches import IntensityBatches, measurements
from frigid_training.data.masking import MoleculeBatches, Molecules
from frigid_training.data.predicted import Predictions
from frigid_training.data.simulated import Simulated, simulate_structures
from frigid_training.data.tables import draw_rows, on_device, training_device
from frigid_training.fitting import Progress, work_folder
from frigid_training.networks.iceberg import Iceberg
from frigid_training.networks.mist import Mist
from frigid_training.recipe import Optimiser, Recipe
from frigid_training.train_denoiser import new_denoiser, train_denoiser
from frigid_training.train_formulas import train_formulas
from frigid_training.train_iceberg import (
    intensity_batches,
    train_generator,
    train_intensity,
    train_teacher,
)
from frigid_training.train_length import train_length
from frigid_training.train_mist import (
    best_threshold,
    calibrate,
    new_mist,
    predict_val,
    spectrum_batches,
    train_mist,
)
from frigid_training.train_structure_prior import train_structure_prior

log = logging.getLogger(__name__)

_PRETRAINING = "pretraining"  # the folder of that stage of MIST
_CALIBRATED_ON = 1000  # simulated spectra


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    data: Path  # the folder that the recipe's paths start from
    folder: Path  # receives the checkpoints, and the state from which a killed run resumes

    def train_iceberg(self) -> None:
        recipe, seed = self.recipe.iceberg, self.recipe.seed
        work = self._work_folder("iceberg", recipe)
        torch.manual_seed(seed)
        network = Iceberg(recipe.network)
        progress = train_generator(network, recipe, self.specimens, seed, work)
        batches = intensity_batches(network, recipe, self.specimens, work)
        if recipe.teachers:
            assert isinstance(batches, IntensityBatches)
            for i, folder in enumerate(self._teacher_folders, start=1):
                teacher, spent = train_teacher(network, batches, seed + i, folder)
                self._save_iceberg(teacher, spent, folder)
            share = recipe.teachers.share
            batches = replace(batches, simulated=self.simulated.tables, simulated_share=share)
        progress += train_intensity(network, batches, recipe.intensity, seed, work / "intensity")
        self._save_iceberg(network, progress, self.folder)

    def train_mist(self) -> None:
        recipe, seed = self.recipe.mist, self.recipe.seed
        work = self._work_folder("mist", recipe)
        torch.manual_seed(seed)
        network, progress = new_mist(recipe, self.library), Progress()
        batches = spectrum_batches(network, recipe, self.library)
        if first := recipe.pretraining:
            batches = replace(batches, simulated=self.simulated, simulated_share=first.share)
            progress = train_mist(network, batches, first.optimiser, seed + 1, work / _PRETRAINING)
            self._save_mist(copy.deepcopy(network), progress, work / _PRETRAINING)
            batches = replace(batches, simulated_share=first.later_share)
        progress += train_mist(network, batches, recipe.optimiser, seed, work)
        self._save_mist(network, progress, self.folder)

    def train_length(self) -> None:
        model = train_length(self.recipe.length, self.corpus, self.recipe.seed)
        with replacing(self.folder / checkpoints.LENGTH) as scratch:
            model.save(scratch)

    def train_formulas(self) -> None:
        model = train_formulas(self.recipe, self.data, self.sources)
        with replacing(self.folder / checkpoints.FORMULAS) as scratch:
            model.save(scratch)

    def train_structure_prior(self) -> None:
        prior = train_structure_prior(self.recipe.habits, self.sources, self.recipe.seed)
        with replacing(self.folder / checkpoints.STRUCTURE_PRIOR) as scratch:
            prior.save(scratch)

    def train_denoiser(self) -> None:
        recipe, seed = self.recipe.denoiser, self.recipe.seed
        work = self._work_folder("denoiser", recipe)
        batches = MoleculeBatches(recipe, self._listed_molecules())
        torch.manual_seed(seed)
        network = new_denoiser(recipe, self.corpus.vocabulary)
        progress = train_denoiser(network, batches, recipe.optimiser, seed, work)
        if recipe.tuning:
            batches = replace(batches, measured=self._measured_molecules())
            progress += train_denoiser(network, batches, recipe.tuning, seed + 1, work / "tuning")
        header = checkpoints.DenoiserHeader(
            network.config,
            network.vocabulary.tokens,
            self.recipe.data.max_heavy_atoms,
            self._origin(progress),
        )
        checkpoints.save(self.folder / checkpoints.DENOISER, header, network)

    @cached_property
    def library(self) -> spectra.SpectralLibrary:
        data = self.recipe.data
        return spectra.read_library(
            [self.data / path for path in data.spectra],
            self.recipe.mist.network.peaks,
            data.max_heavy_atoms,
            lists.read_excluded(self.data / path for path in data.exclude),
        )

    @cached_property
    def corpus(self) -> Corpus:
        return build_corpus(self.sources, self.recipe.denoiser, self.recipe.data.max_heavy_atoms)

    @cached_property
    def sources(self) -> list[Source]:
        """The structure lists, without the compounds that are held out."""
        data, recipe = self.recipe.data, self.recipe.denoiser
        encoding = structures.Encoding(recipe.cuts, recipe.tokens)
        listed = [
            (lists.read_smiles(self.data / s.path, s.limit), s.weight) for s in data.structures
        ]
        measured = [compound.smiles for compound in self.library.train], data.compound_weight
        encoded = [
            (structures.encode_all(smiles, encoding, self.folder / "cache"), weight)
            for smiles, weight in (*listed, measured)
            if weight
        ]
        held_out = self.library.held_out
        return [([s for s in found if s.skeleton not in held_out], w) for found, w in encoded]

    @cached_property
    def specimens(self) -> list[Specimen]:
        return specimens(self.library.train, self.recipe.iceberg.network.settings)

    @cached_property
    def simulated(self) -> Simulated:
        folders, device = self._teacher_folders or [self.folder], training_device()
        simulators = [checkpoints.load_iceberg(folder)[0].to(device) for folder in folders]
        measured = on_device(measurements(self.specimens, 0, simulators[0].config.settings))
        recipe = self.recipe
        return simulate_structures(self.corpus, simulators, measured, recipe.mist, recipe.seed)

    @property
    def _teacher_folders(self) -> list[Path]:
        teachers = self.recipe.iceberg.teachers
        count = teachers.count if teachers else 0
        return [self.folder / "iceberg" / f"teacher-{i + 1}" for i in range(count)]

    def _listed_molecules(self) -> Molecules:
        """With MIST's predictions for their simulated spectra, calibrated for those."""
        if not self.recipe.mist.pretraining:
            return Molecules(self.corpus, None)
        table = self.simulated.corpus.table
        predictions = Predictions(self._pretrained_mist(), self.simulated.spectra)
        torch.manual_seed(self.recipe.seed)
        rows = draw_rows(table["weight"], _CALIBRATED_ON)
        calibrate(predictions.mist, predictions.of(rows)[1], unpack(table["fingerprint"][rows]))
        return Molecules(self.simulated.corpus, predictions)

    def _measured_molecules(self) -> Molecules:
        recipe, compounds = self.recipe.denoiser, self.library.train
        encoding = structures.Encoding(recipe.cuts, recipe.tokens)
        encoded = [structures.encode(compound.smiles, encoding) for compound in compounds]
        weights, longest = [1.0] * len(compounds), recipe.network.max_length
        corpus = tabulate(encoded, weights, self.corpus.vocabulary, longest)
        measured = MeasuredSpectra.of(compounds, self.recipe.mist)
        return Molecules(corpus, Predictions(self._pretrained_mist(), measured))

    def _pretrained_mist(self) -> Mist:
        """The one that ships knows the measured spectra by heart, and makes too few errors."""
        mist, _ = checkpoints.load_mist(self.folder / "mist" / _PRETRAINING)
        return mist.to(training_device())

    def _save_mist(self, network: Mist, progress: Progress, folder: Path) -> None:
        if self.recipe.mist.loss == "cross-entropy":
            calibrate(network, *predict_val(network, self.library))
        threshold, similarity = best_threshold(*predict_val(network, self.library))
        log.info("MIST: validation Tanimoto %.3f at threshold %.2f", similarity, threshold)
        header = checkpoints.MistHeader(network.config, threshold, self._origin(progress))
        checkpoints.save(folder / checkpoints.MIST, header, network)

    def _save_iceberg(self, network: Iceberg, progress: Progress, folder: Path) -> None:
        header = checkpoints.IcebergHeader(network.config, self._origin(progress))
        checkpoints.save(folder / checkpoints.ICEBERG, header, network)

    def _work_folder(self, name: str, stage: Settings) -> Path:
        """The settings of its optimisers may change on resuming."""

        def fixed(settings: object) -> object:
            if isinstance(settings, Optimiser):
                return None
            if not isinstance(settings, Settings):
                return settings
            return {key: fixed(value) for key, value in msgspec.structs.asdict(settings).items()}

        return work_folder(self.folder / name, [self.recipe.seed, self.recipe.data, fixed(stage)])

    def _origin(self, progress: Progress) -> checkpoints.Origin:
        return checkpoints.Origin(self.recipe.name, self.recipe.licence, vars(progress))
