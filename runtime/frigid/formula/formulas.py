"""Ranking the formulas and adducts that fit a precursor.

The ions that are likeliest by mass, isotopes and composition make a shortlist. A network then
weighs each reading of each, by how the ion explains the peaks.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from frigid.arrays import Floats, Ints, Rows
from frigid.bundle import FORMULAS, Bundle
from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import Adduct, bare_ion
from frigid.chemistry.formula import Formula
from frigid.chemistry.mass import error_ppm
from frigid.chemistry.subformulas import MAX_COMBINATIONS, combinations
from frigid.errors import InputError
from frigid.formula import features, isotopes
from frigid.formula.decomposition import Decomposer, Piece
from frigid.formula.fragments import Ions, Matches, match_peaks
from frigid.formula.measurement import Measurement
from frigid.formula.network import Evidence, probabilities
from frigid.formula.prior import FormulaModel
from frigid.formula.readings import reading_priors
from frigid.formula.scope import FormulaOptions
from frigid.networks.mist.peaks import formula_keys
from frigid.networks.requests import is_late, pause
from frigid.results import FormulaCandidate
from frigid.spectra.spectrum import Spectrum

_KEPT_READINGS, _KEPT_IONS = 400, 48
_PIECE_COMBINATIONS = 20_000  # of heteroatoms, in the ions that are matched in one go
_LEAST_PROBABILITY = 1e-12  # Scores hold its logarithm.
_ONIUM_ELEMENTS = "N", "O", "P", "S"


@dataclass(frozen=True)
class Readings(Rows):
    """Formulas of molecules, each with the adduct that makes it fit the precursor."""

    counts: Ints  # [readings, elements]
    adducts: Ints  # indices of those that are tried
    mz: Floats  # calculated
    composition: Floats  # [readings, features] of the composition prior
    likelihood: Floats  # logarithm, of the adduct, the mass error and the isotopes

    def first_scores(self, weights: Floats) -> Floats:
        return self.composition @ weights[: self.composition.shape[1]] + self.likelihood


@dataclass(frozen=True)
class FormulaFinder:
    model: FormulaModel
    decomposer: Decomposer
    bundle_adducts: tuple[str, ...]  # which a user may name, beside the model's own

    @classmethod
    def of(cls, model: FormulaModel, settings: PeakSettings) -> Self:
        elements = model.composition.elements or settings.elements
        model = replace(model, composition=replace(model.composition, elements=elements))
        return cls(model, Decomposer(model.composition.rare_parts, elements), settings.adducts)

    @classmethod
    def of_bundle(cls, bundle: Bundle) -> Self:
        settings = bundle.manifest.inference or bundle.manifest.peaks
        return cls.of(FormulaModel.load(bundle.folder / FORMULAS), settings)

    async def infer(self, spectrum: Spectrum, options: FormulaOptions) -> list[FormulaCandidate]:
        """Likeliest first. The probabilities leave room for the truth being none of them."""
        measured = Measurement.of(spectrum, options.ppm)
        priors = self.priors(spectrum, options)
        found = await self.by_mass(measured, priors, options)
        found, evidence = await self.shortlist(found, measured, list(priors))
        chances = probabilities(self.model.network, evidence).clip(_LEAST_PROBABILITY)
        names, errors = list(map(str, priors)), error_ppm(measured.reported_mz, found.mz)
        return [
            FormulaCandidate(
                str(Formula.of_counts(found.counts[i], self.decomposer.elements)),
                names[found.adducts[i]],
                float(chances[i]),
                float(errors[i]),
            )
            for i in np.argsort(-chances, kind="stable")
        ]

    def priors(self, spectrum: Spectrum, options: FormulaOptions) -> dict[Adduct, float]:
        return reading_priors(spectrum, options, self.model.shares, self.bundle_adducts)

    async def by_mass(
        self, measured: Measurement, priors: dict[Adduct, float], options: FormulaOptions
    ) -> Readings:
        """The best within the tolerance, before any fragment is looked at."""
        allowed, weights = self.allowed_elements(options), self.model.first_weights
        # A permanent cation is listed as the neutral formula that has one hydrogen less.
        carriers = [bare_ion(1) if adduct.is_cation else adduct for adduct in priors]
        masses = measured.precursor_mz - np.array([carrier.mass for carrier in carriers])
        kept: list[Readings] = []
        for piece in self.decomposer.pieces(masses, measured.window, allowed):
            found = Readings.joined([*kept, self._readings(piece, measured, priors)])
            kept = [found[np.argsort(-found.first_scores(weights))[:_KEPT_READINGS]]]
            await pause()
            if len(found) and await is_late():
                break
        if not len(best := kept[0]):
            raise InputError(
                f"no formula of {''.join(allowed)} is within {options.ppm:g} ppm of m/z "
                f"{measured.reported_mz:.4f}: check the precursor and the adduct, or widen the "
                "tolerance"
            )
        relatives = self.model.composition.relatives(best.counts)
        return replace(best, composition=np.hstack([best.composition, relatives]))

    async def shortlist(
        self, found: Readings, measured: Measurement, adducts: list[Adduct]
    ) -> tuple[Readings, Evidence]:
        """The readings of the best ions, and the evidence for them."""
        found = found[np.argsort(-found.first_scores(self.model.first_weights), kind="stable")]
        every = Ions.of(found.counts, self.decomposer.elements, adducts, found.adducts)
        keys = formula_keys(np.column_stack([every.counts, every.charges]))
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        ion_of = np.argsort(np.argsort(firsts))[inverse]  # The best ion gets the number 0.
        ions, matches = await self._matched(every[np.sort(firsts)[:_KEPT_IONS]], measured.mz)
        is_kept = ion_of < len(ions.counts)
        found = found[is_kept]
        return found, self._evidence(found, ion_of[is_kept], ions, matches, measured, adducts)

    def _readings(
        self, piece: Piece, measured: Measurement, priors: dict[Adduct, float]
    ) -> Readings:
        elements, adducts, which = self.decomposer.elements, list(priors), piece.targets
        cations = np.array([adduct.is_cation for adduct in adducts])[which]
        counts = piece.counts.copy()
        counts[:, elements.index("H")] += cations
        ions = Ions.of(counts, elements, adducts, which)
        mz = ions.mz
        likelihood = (
            np.log(list(priors.values()))[which]
            + measured.log_likelihood(mz)
            + isotopes.isotope_scores(
                measured.ms1, measured.reported_mz, ions.counts, ions.elements
            )
        )
        can_be_charged = counts @ np.isin(elements, _ONIUM_ELEMENTS) > 0
        is_possible = (ions.counts >= 0).all(axis=1) & (can_be_charged | ~cations)
        is_possible &= combinations(counts, elements) <= MAX_COMBINATIONS
        composition = self.model.composition.features(counts, piece.parts)
        return Readings(counts, which, mz, composition, likelihood)[is_possible]

    async def _matched(self, ions: Ions, mz: Floats) -> tuple[Ions, Matches]:
        """As many of the ions as there is time for, and the peaks that they explain."""
        work = combinations(ions.counts, ions.elements).cumsum() // _PIECE_COMBINATIONS
        pieces: list[Matches] = []
        done = 0
        for rows in np.split(np.arange(len(work)), np.flatnonzero(np.diff(work)) + 1):
            if pieces and await is_late():
                break
            matches = match_peaks(mz, ions[rows], self.model.lexicon)
            pieces.append(replace(matches, ions=rows[matches.ions]))
            done += len(rows)
            await pause()
        return ions[np.arange(done)], Matches.joined(pieces)

    def _evidence(
        self,
        found: Readings,
        ion_of: Ints,
        ions: Ions,
        matches: Matches,
        measured: Measurement,
        adducts: list[Adduct],
    ) -> Evidence:
        # An adduct that the model never saw is judged as the bare ion would be.
        known = [a if a in self.model.shares else bare_ion(a.charge) for a in adducts]
        kinds = np.array([[adduct == own for own in self.model.shares] for adduct in known])
        readings = [
            kinds[found.adducts],
            found.composition / 4,
            features.reading_features(matches, ions, ion_of, adducts, found.adducts, measured),
        ]
        weights = np.sqrt(measured.height, dtype=np.float32) / 4
        return Evidence(
            peaks=features.peak_features(matches, ions, measured),
            peak_slots=matches.slots,
            peak_weights=weights[matches.peaks],
            peak_ions=matches.ions,
            ions=features.ion_features(matches, ions, measured),
            ion_scales=np.full(len(ions.counts), 1 / max(weights.sum(), 0.25), dtype=np.float32),
            readings=np.column_stack(readings).astype(np.float32),
            reading_ions=ion_of,
            first_scores=found.first_scores(self.model.first_weights),
        )

    def allowed_elements(self, options: FormulaOptions) -> list[str]:
        known, text = self.decomposer.elements, options.elements
        asked = options.element_symbols or set(known)
        if not asked <= set(known) or any(map(str.isdigit, text or "")):
            raise InputError(f"elements is {text!r}: list some of {''.join(known)}, without counts")
        return [element for element in known if element in asked]
