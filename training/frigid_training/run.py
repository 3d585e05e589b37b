"""A whole training run: each stage reads the data that it needs, and leaves a checkpoint."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import torch

from frigid.bundle.settings import Settings
from frigid.files import replacing
from frigid_training import checkpoints
from frigid_training.data import lists, spectra, structures
from frigid_training.data.corpus import Corpus, Source, build_corpus, draw_structures
from frigid_training.data.masking import MoleculeBatches
from frigid_training.data.noise import FingerprintNoise
from frigid_training.data.predicted import PredictedFingerprints
from frigid_training.data.simulated import SimulatedSpectrum, simulate_structures
from frigid_training.fitting import Progress, work_folder
from frigid_training.networks.iceberg import Iceberg
from frigid_training.recipe import Optimiser, Recipe
from frigid_training.train_denoiser import new_denoiser, train_denoiser
from frigid_training.train_formulas import train_formulas
from frigid_training.train_iceberg import train_iceberg
from frigid_training.train_length import train_length
from frigid_training.train_mist import (
    best_threshold,
    bit_frequency,
    calibrate,
    new_mist,
    predict_val,
    train_mist,
)
from frigid_training.train_structure_prior import train_structure_prior

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    data: Path  # the folder that the recipe's paths start from
    folder: Path  # receives the checkpoints, and the state from which a killed run resumes

    def train_mist(self) -> None:
        recipe = self.recipe
        work = self._work_folder("mist", recipe.mist)
        simulated = self.simulated
        torch.manual_seed(recipe.seed)
        network = new_mist(recipe.mist, self.library)
        progress = train_mist(network, recipe.mist, self.library, simulated, recipe.seed, work)
        if recipe.mist.loss == "cross-entropy" and not recipe.mist.network.growth_stages:
            calibrate(network, self.library)
        threshold, similarity = best_threshold(*predict_val(network, self.library))
        log.info("MIST: validation Tanimoto %.3f at threshold %.2f", similarity, threshold)
        header = checkpoints.MistHeader(network.config, threshold, self._origin(progress))
        checkpoints.save(self.folder / checkpoints.MIST, header, network)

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
        mist, _ = checkpoints.load_mist(self.folder)
        thresholds = recipe.network.thresholds
        predicted, truth = predict_val(mist, self.library)
        noise = FingerprintNoise.measure(predicted, truth, thresholds, bit_frequency(self.library))
        torch.manual_seed(seed)
        network = new_denoiser(recipe, self.corpus)
        batches = MoleculeBatches(self.corpus, noise, recipe)
        progress = train_denoiser(network, batches, recipe.optimiser, seed, work)
        if recipe.tuning:
            real = PredictedFingerprints(mist, self.recipe.mist, self.simulated, thresholds)
            batches = MoleculeBatches(self.corpus.only(real.index), real, recipe)
            progress += train_denoiser(network, batches, recipe.tuning, seed + 1, work / "tuning")
        header = checkpoints.DenoiserHeader(
            network.config,
            network.vocabulary.tokens,
            self.recipe.data.max_heavy_atoms,
            self._origin(progress),
        )
        checkpoints.save(self.folder / checkpoints.DENOISER, header, network)

    def train_iceberg(self) -> None:
        recipe = self.recipe
        work = self._work_folder("iceberg", recipe.iceberg)
        torch.manual_seed(recipe.seed)
        network = Iceberg(recipe.iceberg.network)
        progress = train_iceberg(network, recipe.iceberg, self.library.train, recipe.seed, work)
        header = checkpoints.IcebergHeader(network.config, self._origin(progress))
        checkpoints.save(self.folder / checkpoints.ICEBERG, header, network)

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
    def simulated(self) -> list[SimulatedSpectrum]:
        if not (pretraining := self.recipe.mist.pretraining):
            return []
        iceberg, _ = checkpoints.load_iceberg(self.folder)
        rng = np.random.default_rng(self.recipe.seed)
        drawn = draw_structures(self.sources, pretraining.structures, rng)
        peaks, cache = self.recipe.mist.network.peaks, self.folder / "cache"
        return simulate_structures(drawn, self.library.train, iceberg, peaks, rng, cache)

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
