import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frigid.cli import main
from frigid.execution.survey import FEWEST_SPECTRA
from frigid.search.coverage import Vote, coverage_odds
from samples import PARACETAMOL, mgf

shares = st.floats(0.02, 0.98)


@given(usual=shares, count=st.integers(1, 60))
def test_votes_that_say_what_was_expected_change_nothing(usual, count):
    assert coverage_odds([Vote("list", usual, usual)] * count) == {"list": 0}


@given(usual=st.floats(0.1, 0.9), count=st.integers(1, 30))
def test_each_list_follows_its_own_votes_and_the_more_the_further(usual, count):
    votes = [Vote("good", usual, 0.99), Vote("bad", usual, 0.01)]
    few, many = coverage_odds(votes * count), coverage_odds(votes * 2 * count)
    assert many["bad"] < few["bad"] < 0 < few["good"] < many["good"]


@pytest.mark.parametrize(
    ("smiles", "is_right"), [("CC(=O)Nc1ccc(O)cc1", True), ("COC(=O)c1ccccc1N", False)]
)
def test_a_file_shows_how_far_its_list_can_be_trusted(tmp_path, smiles, is_right):
    (library := tmp_path / "suspects.smi").write_text(f"{smiles} suspect\n")

    def confidence(copies):
        (path := tmp_path / f"{copies}.mgf").write_text(mgf(PARACETAMOL) * copies)
        output = path.with_suffix(".tsv")
        options = ["--preset=fast", "--top-k=100", "--threads=1", f"--library={library}"]
        assert main(["generate", str(path), "-o", str(output), *options]) == 0
        rows = csv.DictReader(output.read_text().splitlines(), delimiter="\t")
        return next(float(row["confidence"]) for row in rows if row["name"] == "suspect")

    assert (confidence(FEWEST_SPECTRA) > confidence(1)) == is_right
