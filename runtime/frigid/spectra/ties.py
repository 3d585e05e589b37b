"""Tying each feature of a run to the co-eluting one of which it is another ion."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from frigid.arrays import Bools, Floats, Ints
from frigid.chemistry.adducts import Adduct, bare_ion, parse_adduct
from frigid.chemistry.mass import CARBON_13_SHIFT, tolerance
from frigid.spectra import peaks
from frigid.spectra.context import Relation
from frigid.spectra.spectrum import Spectrum

_CO_ELUTION_SECONDS = 3.0
_MOST_NEIGHBOURS = 400  # In a larger crowd, eluting together means nothing.
# Some exporters write minutes as seconds. A run of so many features lasts over 90 seconds.
_MANY_FEATURES, _LONGEST_RUN_MINUTES = 50, 90
_MOST_PARENTS = 8  # whose fragments are compared with one feature's
_MOST_PEAKS = 60
_TOLERANCE_PPM = 9.0
_LEAST_LOSS = 3.0  # Da. What is nearer to a precursor is no fragment of it.
# The share of a feature's fragments that its parent must have, from no time apart to the most.
_LEAST_SHARED = 0.2, 0.2, 0.6, 0.95
_LEAST_SHARED_BY_FRAGMENT = 0.5, 0.5, 0.7, 1.0  # Many a compound weighs as much as some peak.
_UNTOLD_SHARE = 0.6  # is assumed for a feature without fragments, and for a salt's adduct
_WEAKEST_FRAGMENT = 0.25  # the square-root height in its parent's spectrum, to form in the source
_ADDUCTS = {  # the commonest first
    1: ("[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+"),
    -1: ("[M-H]-", "[M+HCOO]-", "[M+CH3COO]-", "[M+Cl]-"),
}
_CHLORINE_37_SHIFT = 1.99705  # Da. Bromine's and sulfur's are within the tolerance of it.
_WATER_LOSS = parse_adduct("[M+H-H2O]+")


@dataclass(frozen=True)
class Rule:
    """A feature's m/z is `factor` times its parent's, plus `shift`."""

    relation: Relation
    shift: float = 0.0
    factor: int = 1
    parent_adduct: Adduct | None = None
    adduct: Adduct | None = None
    needs_fragments: bool = True  # Unrelated compounds often differ by this much too.


@dataclass(frozen=True)
class Tie:
    feature: int
    parent: int
    rule: Rule


_FRAGMENT = Rule(Relation.FRAGMENT)  # The feature is a peak of its parent's spectrum.


def find_ties(
    spectra: Sequence[Spectrum], charge: int, is_adduct: Callable[[Spectrum, Adduct], bool]
) -> tuple[dict[int, Tie], dict[int, Adduct]]:
    """The tie of each feature that has one, and the adducts that are stated or that ties settle.

    The spectra have retention times and that charge. Two ions that differ by NH3 are an ammonium
    adduct and its bare ion, or an amine and its fragment, and so with formic and acetic acid.
    `is_adduct` then judges the heavier one.
    """
    rules = _rules(charge)
    ties: dict[int, Tie] = {}
    adducts = {i: parse_adduct(s.adduct) for i, s in enumerate(spectra) if s.adduct}
    has_adducts: set[int] = set()
    # Stable, so that among the ties of one rule the nearest in time come first.
    for tie in sorted(_Candidates(spectra, rules).ties(), key=lambda tie: rules.index(tie.rule)):
        feature, parent, rule = tie.feature, tie.parent, tie.rule
        if feature in ties or feature in has_adducts or root(parent, ties) == feature:
            continue
        if parent in ties and rule.relation != Relation.FRAGMENT:
            continue
        lost = spectra[root(parent, ties)].precursor_mz - spectra[feature].precursor_mz
        if rule.relation == Relation.FRAGMENT and lost < _LEAST_LOSS:
            continue  # A second scan of the bare ion is a peak of its dimer, but no fragment.
        implied = {i: a for i, a in ((feature, rule.adduct), (parent, rule.parent_adduct)) if a}
        if any(adducts.get(i, adduct) != adduct for i, adduct in implied.items()):
            continue
        is_open = feature not in adducts and parent not in has_adducts
        is_ambiguous = rule.relation == Relation.ADDUCT and rule.needs_fragments and is_open
        if is_ambiguous and not is_adduct(spectra[feature], implied[feature]):
            continue
        ties[feature] = tie
        adducts |= implied
        if rule.relation in (Relation.ADDUCT, Relation.DIMER):
            has_adducts.add(parent)
    return ties, adducts


def root(feature: int, ties: dict[int, Tie]) -> int:
    """The end of the chain of parents."""
    while feature in ties:
        feature = ties[feature].parent
    return feature


@cache
def _rules(charge: int) -> tuple[Rule, ...]:
    """The rules that tie features, with the more telling first."""
    adducts, bare = [parse_adduct(name) for name in _ADDUCTS[charge]], bare_ion(charge)
    shifts = _CHLORINE_37_SHIFT, 2 * CARBON_13_SHIFT, CARBON_13_SHIFT
    rules = [Rule(Relation.ISOTOPE, shift) for shift in shifts]
    for monomer, carrier in [(bare, a) for a in adducts] + [(a, a) for a in adducts[1:]]:
        rules.append(Rule(Relation.DIMER, carrier.mass - 2 * monomer.mass, 2, monomer))
    for parent, adduct in combinations(adducts, 2):
        is_organic = {element for element, _ in (*parent.change, *adduct.change)} <= set("CHNO")
        # Without the bare ion, only the commonest adduct ties others, and not by CH2.
        if parent == bare or (parent == adducts[1] and not is_organic):
            shift = adduct.mass - parent.mass
            rules.append(Rule(Relation.ADDUCT, shift, 1, parent, adduct, is_organic))
    if charge > 0:
        rules.append(Rule(Relation.FRAGMENT, _WATER_LOSS.mass - bare.mass, 1, bare, _WATER_LOSS))
    return (*rules, _FRAGMENT)


def _elution_seconds(spectra: Sequence[Spectrum]) -> Floats:
    """The retention times. Where they may be minutes they count as such, which gives fewer ties."""
    times = np.array([spectrum.retention_time for spectrum in spectra])
    lack_unit = any(n.code == "retention_time_unit_assumed" for s in spectra for n in s.notes)
    is_crowded = len(spectra) >= _MANY_FEATURES
    may_be_minutes = (lack_unit or is_crowded) and times.max() <= _LONGEST_RUN_MINUTES
    return times * 60 if may_be_minutes else times


class _Candidates:
    """Finds the pairs of co-eluting features that fit a rule."""

    def __init__(self, spectra: Sequence[Spectrum], rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.factors = np.array([rule.factor for rule in rules[:-1]])
        self.shifts = np.array([rule.shift for rule in rules[:-1]])
        self.times = _elution_seconds(spectra)
        self.precursors = np.array([spectrum.precursor_mz for spectrum in spectra])
        self.mz, self.height = np.zeros((2, len(spectra), _MOST_PEAKS))  # padded with zeros
        for i, one in enumerate(spectra):
            highest = one.precursor_mz - _LEAST_LOSS
            mz, height = peaks.strongest(one.mz, one.intensity, highest, _MOST_PEAKS)
            self.mz[i, : len(mz)], self.height[i, : len(mz)] = mz, height

    def ties(self) -> list[Tie]:
        """The nearest in time first."""
        order = np.argsort(self.times, kind="stable")
        firsts = np.searchsorted(self.times[order], self.times - _CO_ELUTION_SECONDS)
        lasts = np.searchsorted(self.times[order], self.times + _CO_ELUTION_SECONDS, side="right")
        found = [
            tie
            for feature in np.flatnonzero(lasts - firsts <= _MOST_NEIGHBOURS).tolist()
            for tie in self._fitting(feature, order[firsts[feature] : lasts[feature]])
            if self._shared(tie) >= self._least_shared(tie)
        ]
        return sorted(found, key=self._apart)

    def _least_shared(self, tie: Tie) -> float:
        least = _LEAST_SHARED_BY_FRAGMENT if tie.rule == _FRAGMENT else _LEAST_SHARED
        steps = np.linspace(0, _CO_ELUTION_SECONDS, len(least))
        return float(np.interp(self._apart(tie), steps, least))

    def _apart(self, tie: Tie) -> float:
        return float(abs(self.times[tie.feature] - self.times[tie.parent]))

    def _fitting(self, feature: int, others: Ints) -> Iterator[Tie]:
        others = others[np.argsort(abs(self.times[others] - self.times[feature]), kind="stable")]
        others, mz = others[others != feature], self.precursors[feature]
        expected = np.outer(self.precursors[others], self.factors) + self.shifts
        is_strong = self.height[others] >= _WEAKEST_FRAGMENT
        is_its_peak = (is_strong & (abs(self.mz[others] - mz) < tolerance(mz))).any(axis=1)
        fits = np.column_stack([abs(expected - mz) < tolerance(mz, _TOLERANCE_PPM), is_its_peak])
        for rule, other in np.argwhere(fits.T)[:_MOST_PARENTS]:
            yield Tie(feature, int(others[other]), self.rules[rule])

    def _shared(self, tie: Tie) -> float:
        """The share of the feature's fragments that such a relative of the parent would give."""
        mz, height, rule = self.mz[tie.feature], self.height[tie.feature], tie.rule
        parent_mz = self.precursors[tie.parent]
        if rule.parent_adduct and rule.relation != Relation.FRAGMENT:
            # An adduct or a dimer falls apart into the parent's ion, or sheds one molecule.
            molecule = parent_mz - rule.parent_adduct.mass
            sought = np.array([parent_mz, self.precursors[tie.feature] - molecule])
            if _is_among(sought, mz).any():
                return 1.0
        theirs = self.mz[tie.parent]
        if rule.relation == Relation.ISOTOPE:
            theirs = np.append(theirs, theirs + rule.shift)
        if not height.any():
            return _UNTOLD_SHARE
        shared = float(height @ _is_among(mz, theirs) / height.sum())
        return shared if rule.needs_fragments else max(shared, _UNTOLD_SHARE)


def _is_among(mz: Floats, others: Floats) -> Bools:
    return peaks.nearest(mz, np.sort(others)) >= 0
