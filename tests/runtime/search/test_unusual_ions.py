"""Permanent cations, large molecules, and ions beyond the networks."""

import pytest
from rdkit import Chem

from frigid import Elucidator, InputError, Spectrum
from frigid.chemistry.molecules import formula_of
from samples import CHOLINE, invented_spectrum, msp

CHOLINE_SMILES = "C[N+](C)(C)CCO"
TOO_LARGE = "C" * 50 + "(=O)O" + "C" * 50  # a wax ester of 102 heavy atoms


@pytest.mark.parametrize("stated", [{}, {"adduct": "Cat"}, {"formula": "C5H14NO+"}])
def test_a_permanent_cation_is_found(starter, stated):
    first = starter.generate(Spectrum(**CHOLINE, **stated)).candidates[0]
    assert (first.smiles, first.formula, first.adduct) == (CHOLINE_SMILES, "C5H14NO", "[M]+")
    assert first.similarity > 0.5


def test_every_candidate_for_a_cation_has_its_charge_and_formula(starter):
    candidates = starter.generate(Spectrum(**CHOLINE, adduct="[M]+"), top_k=100).candidates
    molecules = [Chem.MolFromSmiles(candidate.smiles) for candidate in candidates]
    assert len(molecules) > 3
    assert {(Chem.GetFormalCharge(m), str(formula_of(m))) for m in molecules} == {(1, "C5H14NO")}


def test_the_fit_moves_probability_between_readings_and_adds_none(starter):
    mz = [109.0284, 137.0233, 157.0648, 185.0597, 213.0546, 231.0652, 241.0495, 287.055]
    spectrum = Spectrum(mz, [12, 45, 14, 15, 40, 15, 20, 100], 287.055)  # like cyanidin's
    before, after = (
        {(f.formula, f.adduct): f.probability for f in result.formulas}
        for result in (starter.formula(spectrum, top_k=5), starter.generate(spectrum))
    )
    assert after["C15H11O6", "[M]+"] != pytest.approx(before["C15H11O6", "[M]+"], abs=1e-3)
    assert sum(after.values()) == pytest.approx(sum(before.values()))


def test_a_cations_salt_is_found_in_a_library(tmp_path):
    (library := tmp_path / "salts.smi").write_text(f"{CHOLINE_SMILES}.[Cl-] choline chloride\n")
    with Elucidator(threads=1, library=[library]) as model:
        first = model.generate(Spectrum(**CHOLINE), preset="fast").candidates[0]
    assert (first.name, first.source, first.adduct) == ("choline chloride", "library", "[M]+")


def test_only_a_cation_is_simulated_as_one(starter):
    formulas = {peak.formula for peak in starter.simulate(CHOLINE_SMILES, adduct="[M]+").peaks}
    assert "C3H10N" in formulas
    with pytest.raises(InputError, match=r"give \[M\]\+"):
        starter.simulate(CHOLINE_SMILES)
    with pytest.raises(InputError, match="for permanent cations"):
        starter.simulate("CCO", adduct="[M]+")


def test_a_large_lipid_is_searched(starter):
    spectrum = Spectrum([265.2526, 339.2894, 603.5347], [5, 8, 100], 902.8171, "[M+NH4]+")
    result = starter.generate(spectrum.replace(formula="C57H104O6"), preset="fast")
    assert Chem.MolFromSmiles(result.candidates[0].smiles).HasSubstructMatch(
        Chem.MolFromSmarts("C(=O)OCC(OC=O)COC=O")
    )


def test_an_ion_that_is_too_large_still_gets_its_formula(starter):
    spectrum = Spectrum(**invented_spectrum(TOO_LARGE) | {"formula": None})
    result = starter.generate(spectrum, elements="CHO", ppm=2)
    assert (result.formula, result.candidates) == ("C100H200O2", ())
    assert "102 heavy atoms" in result.message


def test_an_ion_that_is_too_large_still_gets_library_candidates(tmp_path):
    spectrum = Spectrum(**invented_spectrum(TOO_LARGE))
    (structures := tmp_path / "waxes.smi").write_text(f"{TOO_LARGE} wax\n")
    (references := tmp_path / "waxes.msp").write_text(msp("wax", TOO_LARGE, spectrum))
    for library, source in (structures, "library"), (references, "spectrum"):
        with Elucidator(threads=1, library=[library]) as model:
            (only,) = model.generate(spectrum).candidates
        assert (only.name, only.source, only.confidence) == ("wax", source, None)
