import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frigid import InputError, Spectrum, Unreadable, read_spectra
from frigid.files import MAX_LINE
from frigid.formats.mgf import read_mgf
from frigid.formats.msp import read_msp
from frigid.formats.scans import merge_features
from frigid.formats.sirius import read_sirius
from frigid.formats.tsv import read_tsv
from samples import PARACETAMOL, mgf

SHORT = PARACETAMOL | {"mz": [93.0335, 110.06], "intensity": [18, 100]}
MGF = mgf(SHORT)
MSP = "Name: paracetamol\nPrecursorMZ: 152.0706\nPrecursor_type: [M+H]+\nFormula: C8H9NO2\n"
FILES = {
    "plain.mgf": MGF,
    "windows.MGF": "\ufeff" + MGF.replace("\n", "\r\n"),
    "titled.mgf": "Exported by hand\n\n# note\n" + MGF.replace("\n", "\n\n"),
    "lower.mgf": MGF.replace("PEPMASS=", "pepmass = ").replace("BEGIN IONS", "Begin Ions"),
    "commas.mgf": MGF.replace(".", ","),
    "columns.mgf": MGF.replace("152.0706", "152.0706 3e5 1+").replace(" 18", "\t1.8e1\t1+"),
    "alias.mgf": MGF.replace("ADDUCT=[M+H]+", "CHARGE=1-\nION=M+H\nMSLEVEL=MS2"),
    "global.mgf": "ADDUCT=[M+H]+\n" + mgf(SHORT, ADDUCT=None),
    "plain.msp": MSP + "Num Peaks: 2\n93.0335 18\n110.06\t100\n",
    "pairs.msp": MSP + "93.0335 18; 110.06 100;",
    "nist.msp": MSP + "Num Peaks: 2\nComment:\n(93.0335 18) (110.06 100)\n\n\n",
    "notes.msp": MSP + '93.0335:18 "C6H5O+; 1 ppm"\n110.06:100\n',
    "gaps.msp": MSP.replace("\n", "\n\n") + "93.0335 18\n\n110.06 100",
    "sirius.ms": ">compound paracetamol\n>parentmass 152.0706\n>ionization [M + H]+\n"
    ">formula C8H9NO2\n\n>ms1\n152.0706 9\n\n# note\n>collision 20\n93.0335 18\n110.06 100\n",
    "gym.tsv": "identifier\tmzs\tintensities\tformula\tprecursor_mz\tadduct\n"
    "paracetamol\t93.0335,110.06\t18,100\tC8H9NO2\t152.0706\t[M+H]+\n",
}


def read(tmp_path, name, text):
    content = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return list(read_spectra(tmp_path / name))


@pytest.mark.parametrize("name", [*FILES, "plain.mgf.gz"])
def test_every_dialect_gives_the_same_spectrum(tmp_path, name):
    (spectrum,) = read(tmp_path, name, FILES[name.removesuffix(".gz")])
    peaks = {
        "mz": spectrum.mz.tolist(),
        "intensity": (100 * spectrum.intensity / spectrum.intensity.max()).tolist(),
    }
    assert {name: getattr(spectrum, name) for name in SHORT} | peaks == SHORT


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (MGF.replace("110.06 ", "abc "), "'abc' is not a number"),
        (MGF.replace(" 100", " NaN"), "finite"),
        (MGF.replace(" 100", " 1,000"), "thousands"),
        (MGF.replace(" 100", ""), "is no peak"),
        (MGF.replace("END IONS", ""), "END IONS is missing"),
        (MGF.replace("BEGIN IONS", ""), "BEGIN IONS is missing"),
        (mgf(SHORT | {"mz": [], "intensity": []}), "no peaks"),
        (mgf(SHORT, PEPMASS=None), "no precursor"),
        (mgf(SHORT, PEPMASS=0), "precursor m/z is 0"),
        (mgf(SHORT, ADDUCT=None, CHARGE="2+"), "charge is 2+"),
        (mgf(SHORT, MSLEVEL=1), "MS1"),
    ],
)
def test_a_bad_record_costs_its_neighbours_nothing(tmp_path, bad, cause):
    first, middle, last = read(tmp_path, "run.mgf", MGF + bad + MGF)
    assert first.mz.tolist() == last.mz.tolist() == SHORT["mz"]
    assert cause in middle.message
    assert "line" in middle.message


@pytest.mark.parametrize(("name", "cause"), [("a.mgf", "no spectra"), ("a.raw", "ends in .mgf")])
def test_a_file_of_something_else_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, "hello")


@pytest.mark.parametrize(
    ("fields", "charge"),
    [
        ({"CHARGE": "1.0"}, 1),
        ({"CHARGE": "1-"}, -1),
        ({"CHARGE": 1, "IONMODE": "Negative"}, -1),
        ({"CHARGE": "1+", "ADDUCT": "[M-?]-"}, -1),
        ({"CHARGE": 0}, None),
    ],
)
def test_the_polarity_is_read_without_an_adduct(tmp_path, fields, charge):
    (spectrum,) = read(tmp_path, "run.mgf", mgf(SHORT, **{"ADDUCT": None} | fields))
    assert (spectrum.adduct, spectrum.charge) == (None, charge)


@pytest.mark.parametrize("field", ["RTINSECONDS=90", "RetentionTime=1,5", "RT=1.5 min"])
def test_retention_times_are_in_seconds(tmp_path, field):
    (spectrum,) = read(tmp_path, "run.mgf", MGF.replace("TITLE", f"{field}\nTITLE"))
    assert spectrum.retention_time == 90


def test_the_blocks_of_a_feature_are_one_query(tmp_path):
    isotopes = SHORT | {"mz": [152.0706, 153.074, 300.1], "intensity": [100, 9, 50]}
    high = SHORT | {"mz": [65.0386, 93.0336], "intensity": [2, 4]}
    blocks = [
        mgf(isotopes, FEATURE_ID=7, MSLEVEL=1),
        mgf(SHORT, FEATURE_ID=7, COLLISION_ENERGY=20),
        mgf(high, FEATURE_ID=7, COLLISION_ENERGY=40),
        mgf(SHORT, FEATURE_ID=7, PEPMASS=174.0525),
        mgf(SHORT, FEATURE_ID=8),
        *[MGF, MGF],  # A shared title is no reason to merge.
    ]
    feature, *others = read(tmp_path, "run.mgf", "".join(blocks))
    assert [other.id for other in others] == ["7", "8", "paracetamol", "paracetamol"]
    assert feature.mz.tolist() == [65.0386, 93.0336, 110.06]
    assert feature.intensity.tolist() == [0.5, 1, 1]
    assert feature.ms1.tolist() == [[152.0706, 100], [153.074, 9]]
    assert feature.collision_energy == "20, 40 eV"


def test_an_msp_record_that_was_cut_short_is_named(tmp_path):
    (record,) = read(tmp_path, "run.msp", MSP + "Num Peaks: 3\n93.0335 18\n")
    assert "1 of 3 peaks" in record.message


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(InputError, match="is it text"):
        read(tmp_path, "run.mgf.gz", "1" * MAX_LINE)


LINES = sorted(
    {line for text in FILES.values() for line in text.splitlines()}
    | {"FEATURE_ID=1", "MSLEVEL=1", "RTINSECONDS=5-9", "COLLISION_ENERGY=20%", "nan nan", ">ms2"}
)


@pytest.mark.parametrize("reader", [read_mgf, read_msp, read_sirius, read_tsv])
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=12), max_size=40))
def test_any_text_gives_spectra_or_reasons(reader, lines):
    for record in merge_features(reader(lines)):
        assert isinstance(record.spectrum(), Spectrum | Unreadable)
