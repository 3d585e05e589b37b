"""Adducts, permanent cations, polarity, and ions that have no formula."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import samples
from frigid import InputError, Spectrum
from frigid.bundle import Bundle
from frigid.formula.formulas import FormulaFinder
from frigid.formula.hypotheses import Hypothesiser
from frigid.formula.prior import FormulaModel
from frigid.formula.scope import Coverage, FormulaOptions
from frigid.networks.requests import Control, run_alone
from frigid.results import FormulaCandidate

ANY = FormulaOptions()
# Spectra are written from the fragments' calculated masses.
CHOLINE = Spectrum(**samples.CHOLINE)
CITRATE = Spectrum(
    [57.0346, 85.0295, 87.0088, 111.0088, 129.0193, 173.0092], [8, 30, 55, 100, 9, 4], 191.0197
)
SUCROSE_SODIUM = Spectrum([185.0420, 203.0526, 365.1054], [40, 100, 60], 365.1054, charge=1)
PEG_AMMONIUM = Spectrum(
    [45.0335, 89.0597, 133.0859, 177.1121, 283.1751], [50, 100, 60, 15, 40], 300.2017, charge=1
)
GLUCOSIDE_FORMATE = Spectrum(
    [44.9982, 101.0244, 123.0452, 161.0455, 285.0980], [40, 8, 100, 10, 30], 331.1035, charge=-1
)


@pytest.fixture(scope="module")
def formulas():
    bundle = Bundle.open()
    peaks = bundle.manifest.peaks
    return Hypothesiser(FormulaFinder.of_bundle(bundle), peaks, Coverage(peaks.elements, 60))


def first(formulas, spectrum, **options):
    best = run_alone(formulas.infer(spectrum, FormulaOptions(**options)))[0]
    return best.formula, best.adduct


@pytest.mark.parametrize(
    ("spectrum", "expected"),
    [
        (SUCROSE_SODIUM, ("C12H22O11", "[M+Na]+")),
        (PEG_AMMONIUM, ("C12H26O7", "[M+NH4]+")),
        (GLUCOSIDE_FORMATE, ("C13H18O7", "[M+HCOO]-")),
        (CHOLINE, ("C5H14NO", "[M]+")),
    ],
)
def test_an_ion_is_read_without_its_adduct(formulas, spectrum, expected):
    assert first(formulas, spectrum) == expected


def test_fragments_overrule_a_default_charge(formulas):
    assert first(formulas, CITRATE.replace(charge=1)) == ("C6H8O7", "[M-H]-")


def test_the_users_polarity_outranks_a_charge_but_not_an_adduct(formulas):
    assert first(formulas, CITRATE.replace(charge=-1), polarity="positive")[1].endswith("+")
    assert first(formulas, CITRATE.replace(adduct="M-H"), polarity="positive")[1] == "[M-H]-"


@pytest.mark.parametrize("adducts", ["M+H, [M+K]+", ["[M+H]+", "M+K"]])
def test_only_the_users_adducts_are_tried(formulas, adducts):
    options = FormulaOptions(adducts=adducts)
    assert options.adducts == "[M+H]+,[M+K]+"
    found = run_alone(formulas.infer(SUCROSE_SODIUM, options))
    assert {formula.adduct for formula in found} == {"[M+H]+", "[M+K]+"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"polarity": "up"}, "positive or negative"),
        ({"adducts": 3}, "give names"),
        ({"adducts": "M+H", "polarity": "negative"}, "none of the adducts"),
        ({"adducts": "[M+Ag]+"}, r"does not cover \[M\+Ag\]\+"),
    ],
)
def test_wrong_options_are_named(formulas, options, cause):
    with pytest.raises(InputError, match=cause):
        first(formulas, CITRATE, **options)


@pytest.mark.parametrize("stated", [{}, {"adduct": "[M]+"}, {"formula": "C5H14NO+"}])
def test_a_permanent_cation_is_read_however_it_is_stated(formulas, stated):
    best, *_ = run_alone(formulas.likely(CHOLINE.replace(**stated), ANY))
    assert (best.formula, best.adduct) == ("C5H14NO", "[M]+")


def test_readings_that_cannot_be_searched_are_left_out(formulas):
    listed = [
        FormulaCandidate("C7H15NO2", "[M+H]+", 0.5, 1.0),
        FormulaCandidate("C7H16NO2", "[M]+", 0.4, 1.0),
        FormulaCandidate("C5H13N4O", "[M+H]+", 0.03, 9.0),
        FormulaCandidate("C7H12O2", "[M+NH4]+", 0.02, 1.0),
    ]
    assert [f for f, _ in formulas.to_search(listed)] == [listed[0], listed[1], listed[3]]
    peaks = msgspec.structs.replace(formulas.peaks, adducts=("[M+H]+", "[M+NH4]+"))
    assert [f for f, _ in replace(formulas, peaks=peaks).to_search(listed)] == [
        listed[0],
        listed[3],
    ]


def test_a_formula_is_chosen_among_the_stated_ones(formulas):
    spectrum = CITRATE.replace(formula_choices=["C7H4N4O3", "C6H8O7"], adduct="M-H")
    found = run_alone(formulas.likely(spectrum, ANY))
    assert [formula.formula for formula in found] == ["C6H8O7", "C7H4N4O3"]


def test_noise_and_salt_clusters_get_no_sure_formula(formulas):
    rng = np.random.default_rng(0)
    spectra = [
        Spectrum(rng.uniform(50, mz, 12), rng.uniform(1, 3, 12), mz, charge=1)
        for mz in rng.integers(200, 500, 12) + rng.uniform(0, 0.3, 12)
    ]
    spectra.append(Spectrum([90.9766, 158.9640, 226.9515], [100, 60, 20], 294.9389, charge=1))
    assert max(run_alone(formulas.infer(s, ANY))[0].probability for s in spectra) < 0.5


def test_a_weak_peak_does_not_stand_in_for_a_rounded_precursor(formulas):
    with pytest.raises(InputError, match="too coarse"):
        first(formulas, Spectrum([111.0088, 191.0412], [1000, 6], 191.0))


def test_a_precursor_that_is_the_13c_peak_is_named(formulas):
    spectrum = CITRATE.replace(formula="C6H8O7", adduct="M-H", precursor_mz=192.0231)
    with pytest.raises(InputError, match=r"13C isotope peak .* 191\.0197"):
        run_alone(formulas.likely(spectrum, ANY))


def test_a_heavy_ion_is_worked_through_in_pieces_and_stops_when_time_is_up(formulas):
    spectrum = Spectrum([184.0733, 760.5851], [100, 20], 1499.2123)

    def pauses(is_late):
        search, count, answer = formulas.infer(spectrum, FormulaOptions(ppm=50)), 0, None
        try:
            while True:
                asked = search.send(answer)
                count, answer = count + (asked == Control.PAUSE), is_late
        except StopIteration:
            return count

    assert pauses(is_late=True) == 2
    assert pauses(is_late=False) > 20


def test_a_model_of_format_1_keeps_its_prior_and_answers(formulas, tmp_path):
    prior = formulas.finder.model.composition
    own = {"rare_parts": prior.rare_parts[:5], "rare_shares": prior.rare_shares[:5]}
    own |= {name: getattr(prior, name) for name in ("given_carbons", "keys", "listings")}
    np.savez(tmp_path / "old.npz", **own, first_weights=np.ones(4), final_weights=np.ones(63))
    FormulaModel.load(tmp_path / "old.npz").save(tmp_path / "new.npz")
    for name in "old.npz", "new.npz":
        finder = FormulaFinder.of(FormulaModel.load(tmp_path / name), formulas.peaks)
        assert len(finder.model.composition.rare_parts) == 5
        assert first(replace(formulas, finder=finder), CITRATE) == ("C6H8O7", "[M-H]-")
