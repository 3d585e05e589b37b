"""What is known during the search of one spectrum under one formula. Proposers add to it."""

import math
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from rdkit import Chem

from frigid.arrays import Floats, Ints, log_softmax
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.formula.stated import make_query
from frigid.libraries.known import Known
from frigid.networks.denoiser.prefixes import Prefixes
from frigid.networks.mist.peaks import assigned_share
from frigid.results import FormulaCandidate
from frigid.scoring.evidence import Measured
from frigid.scoring.features import Features
from frigid.scoring.features.structure import StructureFeatures
from frigid.scoring.known import Hits, Kind
from frigid.scoring.weights import score
from frigid.search.labels import Label
from frigid.search.model import Model
from frigid.search.options import Preset
from frigid.search.pool import Pool, Proposal
from frigid.spectra.context import context_of
from frigid.spectra.spectrum import Spectrum

_LEAST_ASSIGNED = 0.02
_USUAL_HEAVY_ATOMS = 25


@dataclass(eq=False)
class Search:
    model: Model
    spectrum: Spectrum
    hypothesis: FormulaCandidate
    formula: Formula
    budget: Preset
    rng: np.random.Generator
    measured: Measured
    fingerprint: Floats  # MIST's probabilities
    prefixes: Prefixes
    pool: Pool
    # For the confidence. `assigned` is the log of the share of the intensity that sub-formulas
    # explain, `effort` that of the budget's saturation, and `size` that of the relative atom count.
    features: Features
    has_fragments: bool  # that the formula explains
    is_open: bool = True  # to structures other than the caller's own
    known: Known = field(default_factory=Known)
    hits: list[Hits] = field(default_factory=list)
    labels: defaultdict[str, Label] = field(default_factory=lambda: defaultdict(Label))  # by SMILES
    ranking: list[Proposal] = field(default_factory=list)  # as of the last `rerank`
    near_misses: list[Chem.Mol] = field(default_factory=list)  # samples of other formulas
    rounds_without_new_leader: int = 0
    samples: int = 0
    matching_samples: int = 0

    @classmethod
    async def begin(
        cls,
        model: Model,
        spectrum: Spectrum,
        hypothesis: FormulaCandidate,
        budget: Preset,
        rng: np.random.Generator,
        scope: ExitStack,  # Closing it frees the search's part of the denoiser's caches.
    ) -> Self:
        """Predict the fingerprint, and condition the denoiser on it and on the peaks."""
        settings = model.manifest.peaks
        query = make_query(spectrum, hypothesis, settings)
        formula, ion = query.formula, query.ion
        fingerprint = await model.mist.predict(ion)
        peaks, strongest = model.manifest.denoiser.peaks, None
        if peaks and ion.adduct.name in peaks.adducts:  # An imported MIST may know further ones.
            strongest = make_query(spectrum, hypothesis, peaks).ion
        context = await model.denoiser.condition(formula, fingerprint, scope, strongest)
        prefixes = Prefixes(model.prefix_cache, context, scope)
        features = StructureFeatures(fingerprint, model.structure_prior)
        measured = Measured.of(spectrum, ion.adduct)
        assigned = assigned_share(measured.mz, measured.intensity, formula, ion.adduct, settings)
        return cls(
            model,
            spectrum,
            hypothesis,
            formula,
            budget,
            rng,
            measured,
            fingerprint,
            prefixes,
            Pool(formula, features, prefixes, model.vocabulary),
            {
                "assigned": math.log(assigned + _LEAST_ASSIGNED),
                "effort": math.log(budget.saturation),
                "size": math.log(formula.heavy_atoms / _USUAL_HEAVY_ATOMS),
            },
            has_fragments=not (ion.fragments.counts == ion.counts).all(),
        )

    @property
    def has_confidence(self) -> bool:
        return self.model.ranker.is_calibrated and self.is_open and not self.budget.published

    def scores(self) -> Floats:
        """For each proposal, the log of its probability given the formula.

        The published method has the Tanimoto similarity to the predicted fingerprint in its place.
        """
        if not self.pool:
            return np.empty(0)
        if self.budget.published:
            bits = np.array([molecules.fingerprint(proposal.molecule) for proposal in self.pool])
            return molecules.tanimoto(bits, self.fingerprint >= self.model.manifest.threshold)
        ranker, candidates = self.model.ranker, [proposal.features for proposal in self.pool]
        if not self.is_open:
            return log_softmax(score(candidates, ranker.known[Kind.LIBRARY].weights))
        return ranker.log_probabilities(
            dict(zip(self.pool.by_smiles, candidates, strict=True)),
            self.hits,
            self.features if self.has_confidence else None,
            dict(context_of(self.spectrum).coverage_odds),
        )

    def rerank(self) -> list[Proposal]:
        """Order the pool by fit alone, to choose seeds. A wrong list must not steer the search."""
        proposals = list(self.pool)
        if self.budget.published or not proposals:
            scores = self.scores()
        else:
            scores = score([proposal.features for proposal in proposals], self.model.ranker.weights)
        self.ranking = [proposals[i] for i in np.argsort(-scores, kind="stable").tolist()]
        return self.ranking

    def draw_lengths(self, count: int) -> Ints:
        """Draw the lengths of token sequences for this formula."""
        lengths = self.model.length.draw(self.formula, count, self.rng)
        return lengths.clip(self.formula.heavy_atoms + 2, self.model.manifest.denoiser.max_length)
