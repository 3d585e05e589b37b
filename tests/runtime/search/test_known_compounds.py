import csv

import numpy as np
import pytest

from frigid import Client, Elucidator, InputError, Listed
from frigid.cli import main
from frigid.service import server
from samples import PARACETAMOL, mgf, msp

TRUTH, WRONG = "CC(=O)Nc1ccc(O)cc1", "COC(=O)c1ccccc1N"
FAST = {"preset": "fast", "top_k": 100}


@pytest.fixture
def with_library(tmp_path):
    def opened(*texts):
        paths = [tmp_path / f"library{i}" for i in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return Elucidator(threads=1, library=paths)

    return opened


def named(result):
    return {c.name: c for c in result.candidates if c.name}


def test_a_listed_wrong_isomer_does_not_displace_the_leader(with_library, starter, paracetamol):
    noise = np.random.default_rng(0).uniform(40, 140, len(paracetamol.mz))
    with with_library(f"{WRONG} wrong\n") as model:
        result = model.generate(paracetamol, **FAST)
        of_noise = model.generate(paracetamol.replace(mz=noise), **FAST)
    assert result.candidates[0].smiles == starter.generate(paracetamol, **FAST).candidates[0].smiles
    assert named(result)["wrong"].confidence < 0.1
    assert named(of_noise)["wrong"].confidence < 0.15


def test_being_listed_adds_to_a_good_fit_unless_de_novo_is_asked(
    with_library, starter, paracetamol
):
    with with_library(
        f"{WRONG} wrong\n", "CC(O)=Nc1ccc(O)cc1 tautomer\n", f"{TRUTH} it\n"
    ) as model:
        first = model.generate(paracetamol, **FAST).candidates[0]
        de_novo = model.generate(paracetamol, de_novo=True, **FAST)
    assert (first.name, first.source) == ("it", "library")
    assert first.confidence > de_novo.candidates[0].confidence
    assert [c.smiles for c in de_novo.candidates] == [
        c.smiles for c in starter.generate(paracetamol, **FAST).candidates
    ]


@pytest.mark.parametrize("withheld", [{}, {"formula": None, "adduct": None}])
def test_a_reference_spectrum_names_its_compound(with_library, paracetamol, withheld):
    unlike = paracetamol.replace(mz=paracetamol.mz - 3)
    with with_library(msp("it", TRUTH, paracetamol) + msp("other", WRONG, unlike)) as model:
        result = model.generate(paracetamol.replace(**withheld), **FAST)
    first, other = result.candidates[0], named(result)["other"]
    assert (first.name, first.source, first.reference.label) == ("it", "spectrum", "REF-1")
    assert (first.reference.similarity, result.level) == (pytest.approx(1, abs=1e-3), 2)
    assert (other.source, other.reference) == ("library", None)


def test_a_sure_reference_spares_the_rounds(with_library, paracetamol):
    rounds = []
    with with_library(msp("it", TRUTH, paracetamol)) as model:
        assert model.generate(paracetamol, progress=rounds.append).level == 2
    assert not rounds


def test_a_known_compound_a_methyl_away_is_a_seed(with_library, paracetamol):
    with with_library("CC(=O)Nc1ccc(OC)cc1 methacetin\n") as model:
        candidates = model.generate(paracetamol, **FAST).candidates
    (truth,) = (candidate for candidate in candidates if candidate.smiles == TRUTH)
    assert truth.name == "methacetin - CH2"
    assert truth.source != "library"


@pytest.mark.parametrize(
    ("parent", "name", "source"),
    [
        ("CC(=O)Nc1ccccc1 acetanilide", "acetanilide + O", "transformation"),
        (Listed("CCOc1ccc(NC(C)=O)cc1", "phenacetin", "1"), "phenacetin - C2H4", "transformation"),
        (f"{TRUTH}.Cl itself", "itself", "library"),
    ],
)
def test_a_parents_product_is_named_by_the_change(starter, paracetamol, parent, name, source):
    first = starter.generate(paracetamol, parents=[parent], **FAST).candidates[0]
    assert (first.smiles, first.name, first.source) == (TRUTH, name, source)


def test_general_edits_serve_where_no_rule_fits(starter, paracetamol):
    result = starter.generate(paracetamol, parents=["CC(=O)Nc1ccc(S)cc1 thiol"], **FAST)
    assert "thiol + O - S" in named(result)


@pytest.mark.parametrize(("parents", "cause"), [(["C1C"], "'C1C'"), (["C"] * 1001, "over 1000")])
def test_bad_parents_are_refused(starter, paracetamol, parents, cause):
    with pytest.raises(InputError, match=cause):
        starter.generate(paracetamol, parents=parents)


def test_a_client_passes_every_option_on(with_library, paracetamol):
    options = {"parents": ["CC(=O)Nc1ccccc1 acetanilide"], "de_novo": True, **FAST}
    options |= {"polarity": "positive", "adducts": ["[M+H]+", "[M+K]+"]}
    paracetamol = paracetamol.replace(formula=None, adduct=None)
    with (
        with_library(f"{TRUTH} it\n") as model,
        server.serving(model, "127.0.0.1:0") as address,
        Client(address) as client,
    ):
        result = client.generate(paracetamol, **options)
        assert result == model.generate(paracetamol, **options)
    assert result.candidates[0].name == "acetanilide + O"


def test_generate_uses_the_store_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FRIGID_CACHE", str(tmp_path / "cache"))
    (run := tmp_path / "run.mgf").write_text(mgf(PARACETAMOL))
    (listed := tmp_path / "mine.smi").write_text(f"{TRUTH} it\n")
    (parents := tmp_path / "parents.csv").write_text("name,smiles\nacetanilide,CC(=O)Nc1ccccc1\n")
    assert main(["library", "add", str(listed)]) == 0
    capsys.readouterr()

    def first_name(*more):
        assert main(["generate", str(run), "--preset", "fast", "--threads", "1", *more]) == 0
        out, err = capsys.readouterr()
        return next(csv.DictReader(out.splitlines(), delimiter="\t"))["name"], "mine: 1" in err

    assert first_name() == ("it", True)
    assert first_name("--de-novo", "--parent", str(parents)) == ("acetanilide + O", False)
    assert main(["generate", str(run), "--parent", "absent.csv"]) == 1
    assert "neither a file nor" in capsys.readouterr().err
