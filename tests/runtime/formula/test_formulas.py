from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frigid import Client, InputError, Spectrum
from frigid.chemistry.formula import Formula, is_closed_shell
from frigid.chemistry.mass import MASSES
from frigid.formula.decomposition import Decomposer
from frigid.formula.isotopes import isotope_scores
from frigid.service.server import serving
from samples import PARACETAMOL

ELEMENTS = ("C", "H", "N", "O", "S", "Cl")
DECOMPOSER = Decomposer(np.array([(0, 0, 0, 0, *p) for p in product(range(2), range(3))]), ELEMENTS)
EVERYTHING = np.indices((21, 44, 15, 14, 2, 3)).reshape(6, -1).T
EVERYTHING = EVERYTHING[is_closed_shell(EVERYTHING, ELEMENTS) & (EVERYTHING[:, 0] > 0)]
UNKNOWN = PARACETAMOL | {"formula": None, "adduct": None}


@given(st.integers(40, 215), st.floats(-0.1, 0.2))
def test_decomposition_finds_what_brute_force_finds(nominal, defect):
    error = EVERYTHING @ [MASSES[element] for element in ELEMENTS] - (nominal + defect)
    pieces = DECOMPOSER.pieces(np.array([nominal + defect]), 0.0123, ELEMENTS)
    found = np.vstack([piece.counts for piece in pieces])
    assert sorted(found.tolist()) == EVERYTHING[abs(error) < 0.0123].tolist()


def test_isotopes_tell_chlorine_and_missing_ones_tell_nothing():
    counts = np.stack([Formula.parse(f).counts(ELEMENTS) for f in ("C8H15ClN5", "C9H14NO5")])
    chlorinated = np.array([[216.101, 100], [217.104, 10], [218.098, 32]])
    plain = np.array([[216.101, 100], [217.104, 10]])
    assert np.diff(isotope_scores(chlorinated, 216.101, counts, ELEMENTS)) < -5
    assert np.diff(isotope_scores(plain, 216.101, counts, ELEMENTS)) > 3
    assert not isotope_scores(plain[:1], 216.101, counts, ELEMENTS).any()


@pytest.mark.parametrize("precursor", [152.0706, 152.07, 152])
def test_an_unknown_gets_its_formula_and_says_so(starter, precursor):
    spectrum = Spectrum(**UNKNOWN | {"precursor_mz": precursor}, charge=1, retention_time=9)
    result = starter.generate(spectrum, preset="fast")
    assert (result.formula, result.adduct, result.retention_time) == ("C8H9NO2", "[M+H]+", 9)
    assert result.message == "inferred: formula, adduct"
    assert result.formulas == starter.formula(spectrum, top_k=5).formulas
    chances = {(f.formula, f.adduct): f.probability for f in result.formulas}
    assert sum(np.exp(c.score) for c in result.candidates) <= 1 + 1e-9
    assert all(np.exp(c.score) <= chances[c.formula, c.adduct] + 1e-9 for c in result.candidates)


def test_a_light_ion_may_be_many_ppm_off(starter):
    gallic_acid = Spectrum([79.0189, 97.0295, 125.0244], [10, 8, 100], 169.012, charge=-1)
    best = starter.formula(gallic_acid).formulas[0]
    assert (best.formula, best.adduct, round(best.error_ppm)) == ("C7H6O5", "[M-H]-", -13)


def test_options_narrow_the_search(starter):
    spectrum = Spectrum([91.0542, 172.1121], [100, 20], 380.222, "[M+H]+")
    for found in starter.formula(spectrum, elements="C, H, N, O", ppm=5, top_k=50).formulas:
        assert set(Formula.parse(found.formula).elements) <= set("CHNO")
        assert abs(found.error_ppm) <= 5


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"precursor_mz": 200}, {}, "too coarse to infer"),
        ({"precursor_mz": 2000.1234}, {}, "up to m/z 1500"),
        ({"precursor_mz": 152.5555}, {"elements": "CHNO"}, "no formula of CHNO"),
        ({}, {"elements": "CHAu"}, "elements"),
        ({}, {"ppm": 500}, "ppm"),
    ],
)
def test_what_cannot_be_inferred_is_refused(starter, changes, options, cause):
    with pytest.raises(InputError, match=cause):
        starter.generate(Spectrum(**UNKNOWN | changes), **options)


def test_the_client_gets_the_same(starter):
    spectrum = Spectrum(**UNKNOWN, ms1=[(152.0707, 100), (153.074, 9)], retention_time=0)
    with serving(starter, "127.0.0.1:0") as address, Client(address) as client:
        assert client.formula(spectrum, ppm=30) == starter.formula(spectrum, ppm=30)


def test_a_matchms_spectrum_converts():
    metadata = {"precursor_mz": 152.0706, "ionmode": "positive", "retention_time": 75.0}
    metadata |= {"compound_name": "a", "pepmass": (152.0706, None), "adduct": None}
    theirs = SimpleNamespace(mz=UNKNOWN["mz"], intensities=UNKNOWN["intensity"], metadata=metadata)
    ours = Spectrum.from_matchms(theirs)
    assert (ours.id, ours.charge, ours.retention_time, ours.mz.tolist()) == ("a", 1, 75, theirs.mz)
