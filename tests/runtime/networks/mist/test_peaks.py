import numpy as np

from frigid import Spectrum
from frigid.chemistry.formula import Formula
from frigid.formula.stated import make_query, stated_formula
from samples import CHOLINE, PARACETAMOL


def explained(starter, **changes):
    peaks = starter.manifest.peaks
    spectrum = Spectrum(**PARACETAMOL | changes)
    fragments = make_query(spectrum, stated_formula(spectrum, peaks), peaks).ion.fragments
    return [
        (str(Formula.of(dict(zip(peaks.elements, counts, strict=True)))), peaks.adducts[adduct])
        for counts, adduct in zip(fragments.counts, fragments.adducts, strict=True)
    ]


def test_noise_and_shoulders_get_no_row(starter):
    found = explained(starter, mz=[110.06, 110.061, 93.0335, 99.5, 400], intensity=[9, 2, 4, 8, 99])
    assert found == [("C6H7NO", "[M+H]+"), ("C6H4O", "[M+H]+")]


def test_fragments_may_keep_or_shed_sodium(starter):
    sodiated = {"adduct": "[M+Na]+", "precursor_mz": 174.0525, "intensity": [2, 1]}
    found = explained(starter, mz=[132.0420, 93.0335], **sodiated)
    assert found == [("C6H7NO", "[M+Na]+"), ("C6H4O", "[M+H]+")]


def test_no_fragment_of_a_cation_has_more_atoms_than_it(starter):
    cation = CHOLINE | {"adduct": "[M]+", "formula": "C5H14NO"}
    found = explained(starter, **cation | {"mz": [60.0808, 104.107], "intensity": [2, 1]})
    assert found == [("C3H9N", "[M+H]+"), ("C5H13NO", "[M+H]+")]
    assert explained(starter, **cation | {"mz": [89.1199], "intensity": [1]}) == []


def test_order_and_scale_of_peaks_do_not_matter(starter, paracetamol):
    changed = {"mz": paracetamol.mz[::-1], "intensity": paracetamol.intensity[::-1] * 1e6}
    found = starter.fingerprint(Spectrum(**PARACETAMOL | changed))
    np.testing.assert_allclose(found, starter.fingerprint(paracetamol), atol=1e-6)
