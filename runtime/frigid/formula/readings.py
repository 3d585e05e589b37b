"""Which adducts an ion may be read as, and how likely each is before any formula is tried."""

from collections.abc import Mapping, Sequence

from frigid.chemistry.adducts import Adduct, adduct_index, parse_adduct
from frigid.errors import blaming
from frigid.formula.scope import FormulaOptions
from frigid.spectra.context import context_of
from frigid.spectra.spectrum import Spectrum

# For each charge that a spectrum may state, how likely it is to be positive. These are
# assumptions: exporters write 1+ when they do not know, and never 1-.
POSITIVE_SHARES = {1: 0.9, -1: 0.0, None: 0.6}
_UNLISTED_SHARE = 0.05  # of an adduct that the user names and the formula model does not
_TIED_ODDS = 50.0  # for the adduct that co-eluting ions point to


@blaming("adduct")
def reading_priors(
    spectrum: Spectrum,
    options: FormulaOptions,
    shares: Mapping[Adduct, float],
    also_covered: Sequence[str],
) -> dict[Adduct, float]:
    """The prior probability of each adduct that is possible."""
    names = [spectrum.adduct] if spectrum.adduct else options.adduct_names
    covered = tuple(dict.fromkeys([*map(str, shares), *also_covered]))
    adducts = [parse_adduct(name) for name in names] or list(shares)
    for adduct in adducts:
        adduct_index(adduct, covered)  # Refuses any other by name.

    weights = {adduct: shares.get(adduct, _UNLISTED_SHARE) for adduct in adducts}
    if (tied := context_of(spectrum).adduct) and tied in weights:
        weights[tied] *= _TIED_ODDS
    polarities = _polarities(spectrum, options, {a.charge for a in adducts})
    totals = {c: sum(w for a, w in weights.items() if a.charge == c) for c in polarities}
    return {
        adduct: polarities[adduct.charge] * weight / totals[adduct.charge]
        for adduct, weight in weights.items()
        if adduct.charge in polarities
    }


def _polarities(
    spectrum: Spectrum, options: FormulaOptions, possible: set[int]
) -> dict[int, float]:
    if len(possible) == 1:
        return dict.fromkeys(possible, 1.0)
    if options.charge:
        return {options.charge: 1.0}
    positive = context_of(spectrum).calibration.positive_share
    if positive is None or spectrum.charge == -1:
        positive = POSITIVE_SHARES[spectrum.charge]
    return {charge: share for charge, share in ((1, positive), (-1, 1 - positive)) if share}
