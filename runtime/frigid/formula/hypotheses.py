"""Which formulas and adducts a spectrum is searched under."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import Adduct, parse_adduct
from frigid.chemistry.formula import Formula
from frigid.chemistry.mass import tolerance
from frigid.errors import InputError, blaming
from frigid.formula.formulas import FormulaFinder
from frigid.formula.measurement import accurate_precursor
from frigid.formula.scope import Coverage, FormulaOptions
from frigid.formula.stated import (
    covered_adduct,
    require_accurate_masses,
    require_elements,
    require_size,
    stated_formula,
)
from frigid.networks.requests import pause
from frigid.results import FormulaCandidate
from frigid.spectra.context import Relation, context_of
from frigid.spectra.spectrum import Spectrum

_SEARCHED = 3
# The odds against the likeliest formula, for another to be searched too. Readings of one ion need
# less, since their structures tell them apart better than their peaks do.
_LEAST_ODDS, _LEAST_ODDS_OF_SAME_ION = 0.1, 0.03
_LEAST_PROBABILITY = 1e-3  # of a formula that a user's candidate has
_LEAST_AGAINST_CHARGE = 0.1  # the probability of such a formula, if the charge speaks against it
_FALSE_TIES = 0.02  # an assumption: the share of ties between features that are chance


@dataclass(frozen=True)
class Hypothesiser:
    finder: FormulaFinder
    peaks: PeakSettings  # MIST's
    coverage: Coverage

    async def infer(self, spectrum: Spectrum, options: FormulaOptions) -> list[FormulaCandidate]:
        """Likeliest first, without reading a formula that the spectrum states."""
        if not spectrum.formula_choices:
            return await self._in_context(spectrum, options)
        choices = {text: Formula.parse(text) for text in spectrum.formula_choices}
        if formulas := await self.among(spectrum, choices, options):
            return formulas
        raise InputError(
            f"none of the {len(choices)} formulas both fits the precursor within {options.ppm:g} "
            "ppm and is covered by this bundle: check them and the adduct"
        )

    async def likely(self, spectrum: Spectrum, options: FormulaOptions) -> list[FormulaCandidate]:
        """The given formula, or the inferred ones. The bundle may not cover them."""
        if not spectrum.formula:
            return await self.infer(spectrum, options)
        require_accurate_masses(spectrum)
        return [stated_formula(spectrum, self.peaks)]

    def require_searchable(self, candidate: FormulaCandidate) -> None:
        """Raise `InputError` unless the networks cover the formula and its adduct."""
        formula = Formula.parse(candidate.formula)
        with blaming("formula"):
            require_elements(formula, self.coverage.elements)
            require_size(formula, self.coverage.max_heavy_atoms)
        covered_adduct(candidate.adduct, self.peaks.adducts)

    def why_not_searchable(self, candidate: FormulaCandidate) -> str | None:
        try:
            self.require_searchable(candidate)
        except InputError as error:
            return str(error)
        return None

    def to_search(self, formulas: list[FormulaCandidate]) -> list[tuple[FormulaCandidate, float]]:
        """Each with its share of the budget, by the square root of its probability."""
        best, *rivals = formulas
        chosen = [best]
        for rival in rivals:
            odds = rival.probability / best.probability
            if len(chosen) == _SEARCHED or odds < _LEAST_ODDS_OF_SAME_ION:
                break
            is_same_ion = math.isclose(rival.error_ppm, best.error_ppm, abs_tol=1e-6)
            if (odds >= _LEAST_ODDS or is_same_ion) and not self.why_not_searchable(rival):
                chosen.append(rival)
        shares = np.sqrt([formula.probability for formula in chosen])
        return list(zip(chosen, (shares / shares.sum()).tolist(), strict=True))

    async def among(
        self, spectrum: Spectrum, formulas: Mapping[str, Formula], options: FormulaOptions
    ) -> list[FormulaCandidate]:
        """Those of a user's formulas, keyed by their text, that fit the precursor."""
        require_accurate_masses(spectrum)
        if spectrum.formula:
            stated = self._stated(spectrum)
            return [stated] if stated.formula in formulas else []

        if options.elements:
            allowed = set(self.finder.allowed_elements(options))
            formulas = {text: f for text, f in formulas.items() if allowed.issuperset(f.elements)}
        precursor, rounding = accurate_precursor(spectrum)
        window = tolerance(precursor, options.ppm) + rounding
        inferred = {}
        with suppress(InputError):
            ranked = await self._in_context(spectrum, options)
            inferred = {(f.formula, f.adduct): f.probability for f in ranked}
        odds = {}
        for adduct in self._rankable_adducts(spectrum, options):
            is_expected = options.charge or spectrum.charge in (None, adduct.charge)
            for text, formula in formulas.items():
                if abs(adduct.mz(formula) - precursor) > window:
                    continue
                chance = inferred.get((text, adduct.name), 0.0)
                if is_expected or chance >= _LEAST_AGAINST_CHARGE:
                    with suppress(InputError):
                        one = spectrum.replace(
                            formula=text, adduct=adduct.name, precursor_mz=precursor
                        )
                        odds[self._stated(one)] = _LEAST_PROBABILITY + chance
            await pause()
        total = sum(odds.values())
        return _likeliest_first(replace(f, probability=p / total) for f, p in odds.items())

    async def _in_context(
        self, spectrum: Spectrum, options: FormulaOptions
    ) -> list[FormulaCandidate]:
        require_accurate_masses(spectrum)
        context = context_of(spectrum)
        if context.parent and context.relation == Relation.ISOTOPE:
            return _scaled(await self._in_context(context.parent, options), 1 - _FALSE_TIES)
        formulas = await self.finder.infer(spectrum, options)
        if not context.parent:
            return formulas
        if context.adduct:
            return _agreeing(formulas, await self._chances_of_parent(context.parent, options))
        # A dimer or an in-source fragment is no compound of its own, unless the tie is false.
        return _scaled(formulas, _FALSE_TIES)

    def _rankable_adducts(self, spectrum: Spectrum, options: FormulaOptions) -> list[Adduct]:
        if spectrum.adduct:
            return [covered_adduct(spectrum.adduct, self.peaks.adducts)]
        covered = [parse_adduct(name) for name in self.peaks.adducts]
        charges = {adduct.charge for adduct in self.finder.priors(spectrum, options)}
        named = [parse_adduct(name) for name in options.adduct_names] or covered
        return [adduct for adduct in named if adduct in covered and adduct.charge in charges]

    async def _chances_of_parent(
        self, parent: Spectrum, options: FormulaOptions
    ) -> dict[str, float]:
        if parent.formula:
            return {parent.formula: 1.0}
        chances: defaultdict[str, float] = defaultdict(float)
        with suppress(InputError):
            for formula in await self.finder.infer(parent, options):
                chances[formula.formula] += formula.probability
        return chances

    def _stated(self, spectrum: Spectrum) -> FormulaCandidate:
        stated = stated_formula(spectrum, self.peaks)
        self.require_searchable(stated)
        return stated


def _agreeing(own: list[FormulaCandidate], parent: Mapping[str, float]) -> list[FormulaCandidate]:
    """An ion's formulas, weighed by the probabilities that another ion of its molecule gives."""
    odds = [f.probability * (_FALSE_TIES + parent.get(f.formula, 0.0)) for f in own]
    own_doubt = 1 - sum(formula.probability for formula in own)
    total = sum(odds) + own_doubt * (_FALSE_TIES + 1 - sum(parent.values()))
    pairs = zip(own, odds, strict=True)
    return _likeliest_first(replace(formula, probability=p / total) for formula, p in pairs)


def _scaled(formulas: list[FormulaCandidate], factor: float) -> list[FormulaCandidate]:
    return [replace(formula, probability=formula.probability * factor) for formula in formulas]


def _likeliest_first(formulas: Iterable[FormulaCandidate]) -> list[FormulaCandidate]:
    return sorted(formulas, key=lambda formula: -formula.probability)
