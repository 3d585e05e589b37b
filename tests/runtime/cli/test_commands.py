import csv
import gzip
import re

import pytest

from frigid.cli import main
from samples import EXAMPLES, PARACETAMOL, mgf

FAST = ["--preset", "fast"]


@pytest.fixture
def run(tmp_path):
    path = tmp_path / "run.mgf"
    truth = {"SMILES": "CC(=O)Nc1ccc(O)cc1"}
    path.write_text(mgf(PARACETAMOL, **truth) + mgf(PARACETAMOL, TITLE="bad", PEPMASS="?", **truth))
    return path


def rows(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def test_generate_writes_a_row_for_each_candidate_or_refusal(starter, paracetamol, run, capsys):
    output = run.with_suffix(".tsv")
    assert main(["generate", str(run), "-o", str(output), "--top-k", "3", *FAST]) == 0
    *good, bad = rows(output.read_text())
    expected = starter.generate(paracetamol, preset="fast", top_k=3).candidates
    assert [(row["rank"], row["smiles"]) for row in good] == [
        (str(c.rank), c.smiles) for c in expected
    ]
    assert (bad["id"], bad["status"], bad["smiles"]) == ("bad", "refused", "")
    assert "1 answered, 0 without candidates, 1 refused, 0 failed" in capsys.readouterr().err


def test_the_examples_print_as_a_table(capsys):
    assert main(["generate", str(EXAMPLES), "--format", "table", *FAST]) == 0
    table = capsys.readouterr().out
    assert "caffeine  C8H10N4O2  [M+H]+" in table
    assert table.count("InChIKey") == 5


def test_nothing_is_overwritten_unasked(run, capsys):
    output = run.with_suffix(".tsv")
    output.write_text("mine")
    command = ["generate", str(run), *FAST, "-o"]
    assert main([*command, str(output)]) == main([*command, str(run), "--force"]) == 1
    assert main([*command, str(output), "--force", "--top-k", "0"]) == 1
    assert (output.read_text(), run.read_text()[:10]) == ("mine", "BEGIN IONS")
    assert main([*command, str(output), "--force"]) == 0
    assert rows(output.read_text())


def test_a_file_that_breaks_off_keeps_the_answers_so_far(tmp_path, capsys):
    path = tmp_path / "run.mgf.gz"
    path.write_bytes(gzip.compress((mgf(PARACETAMOL) + "\n" * 50_000).encode())[:-12])
    assert main(["generate", str(path), *FAST]) == 1
    printed = capsys.readouterr()
    assert rows(printed.out)[0]["status"] == "ok"
    assert "cannot read" in printed.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "absent.mgf"], "No such file"),
        (["generate", str(EXAMPLES), "--bundle", "absent"], "not a bundle"),
        (["generate", str(EXAMPLES), "--threads", "0"], "threads"),
        (["generate", str(EXAMPLES), "-o", "absent/out.tsv"], "no folder absent"),
        (["evaluate", str(EXAMPLES)], "no record with a SMILES"),
    ],
)
def test_mistakes_end_in_a_message(arguments, cause, capsys):
    assert main(arguments) == 1
    assert cause in capsys.readouterr().err


def test_evaluate_counts_a_refusal_as_a_miss(run, capsys):
    run.with_suffix(".smi").write_text("CCO\nCC(=O)Nc1ccc(O)cc1")
    assert main(["evaluate", str(run), "--trained-on", str(run.with_suffix(".smi"))]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "2 spectra, 1 refused" in report
    assert "Top-10 accuracy 50.0 % (9.5 to 90.5)" in report
    assert re.search(r"Positive ions top-1 \S+ %, top-10 100.0 % of 1", report)
    assert re.search(r"Nearest known from 0.7 top-1 \S+ %, top-10 50.0 %", report)
