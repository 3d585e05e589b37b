import csv
import io
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rdkit import Chem

from frigid import Candidate, FormulaCandidate, Result, Status
from frigid.formats.results import FORMATS

FORMULAS = (
    FormulaCandidate("C2H6O", "[M+H]+", 0.75, -1.5),
    FormulaCandidate("CH6N2", "[M+H]+", 0.25, 9.0),
)
ETHANOL = Candidate(1, "CCO", "LFQSCWFLJHTTHZ-UHFFFAOYSA-N", "C2H6O", -0.5, adduct="[M+H]+")


def written(name, *results):
    return FORMATS[name].header + "".join(FORMATS[name].body(r, {"seed": 3}) for r in results)


def rows(name, *results):
    text = written(name, *results)
    if name == "sdf":
        molecules = Chem.ForwardSDMolSupplier(io.BytesIO(text.encode()))
        return [{key: m.GetProp(key) for key in m.GetPropNames()} for m in molecules]
    lines = text.removeprefix("\ufeff").splitlines()
    return list(csv.DictReader(lines, delimiter={"tsv": "\t", "csv": ","}[name]))


@given(st.text())
@example("=SUM(A1)")
@example("$$$$")
@example(' @a\t"b",\n\x1b[2J')
def test_any_identifier_stays_one_cell_of_text(name):
    result = Result(name, Status.REFUSED, "why")
    for (row,) in rows("tsv", result), rows("csv", result):
        assert (row["status"], row["message"], row["smiles"]) == ("refused", "why", "")
        assert not row["id"].strip().startswith(("=", "+", "-", "@"))
        assert not name.isprintable() or row["id"].endswith(name)
    assert [row["message"] for row in rows("sdf", result, result)] == ["why", "why"]
    assert json.loads(written("jsonl", result))["id"] == name
    assert written("table", result).replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["tsv", "csv", "sdf"])
def test_a_row_has_its_candidate_formula_and_provenance(name):
    result = Result("é", Status.OK, candidates=(ETHANOL,), formulas=FORMULAS, retention_time=61.5)
    expected = {"id": "é", "smiles": "CCO", "score": "-0.500", "error_ppm": "-1.500", "seed": "3"}
    expected |= {"formula_probability": "0.750", "retention_time": "61.500"}
    (row,) = rows(name, result)
    assert {key: row[key] for key in expected} == expected


def test_formulas_alone_get_a_row_each():
    found = rows("tsv", Result("a", Status.OK, formulas=FORMULAS))
    assert [(row["rank"], row["formula"]) for row in found] == [("1", "C2H6O"), ("2", "CH6N2")]
