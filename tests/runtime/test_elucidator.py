import subprocess
import sys
import threading
from itertools import islice, repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from frigid import CancelledError, Elucidator, FrigidError, InputError, Spectrum, Status, Unreadable
from frigid.search import pipeline
from samples import AWKWARD, PARACETAMOL, invented_spectrum


def test_a_known_compound_is_among_the_candidates(starter, paracetamol):
    result = starter.generate(paracetamol)
    assert (result.id, result.status, result.message) == ("paracetamol", Status.OK, "")
    assert "CC(=O)Nc1ccc(O)cc1" in [candidate.smiles for candidate in result.candidates]
    assert [candidate.rank for candidate in result.candidates] == list(range(1, 11))


@settings(max_examples=16)
@given(
    st.sampled_from(AWKWARD), st.sampled_from(["[M+H]+", "[M-H]-", "[M+Na]+"]), st.integers(0, 9)
)
def test_candidates_are_distinct_flat_molecules_of_the_formula(starter, smiles, adduct, seed):
    spectrum = Spectrum(**invented_spectrum(smiles, adduct))
    candidates = starter.generate(spectrum, preset="fast", top_k=50, seed=seed).candidates
    assert len({candidate.inchikey[:14] for candidate in candidates}) == len(candidates)
    assert list(candidates) == sorted(candidates, key=lambda candidate: -candidate.score)
    for candidate in candidates:
        molecule = Chem.MolFromSmiles(candidate.smiles)
        assert Chem.MolToInchiKey(molecule) == candidate.inchikey
        assert CalcMolFormula(molecule) == CalcMolFormula(Chem.MolFromSmiles(smiles))
        assert not set(candidate.smiles) & set(".@/\\")


@pytest.mark.parametrize("preset", ["standard", "paper"])
def test_one_seed_gives_one_answer_whatever_the_threads_or_batch(starter, paracetamol, preset):
    other = Spectrum(**invented_spectrum("CCOCCO"))
    with Elucidator(threads=1) as single:
        alone = single.generate(paracetamol, preset=preset, seed=3)
    assert list(starter.generate_many([other, paracetamol], preset=preset, seed=3))[1] == alone


def test_many_are_answered_lazily(starter, paracetamol):
    first = islice(starter.generate_many(repeat(paracetamol), preset="fast"), 2)
    assert [result.status for result in first] == [Status.OK, Status.OK]


def test_searches_that_share_batches_get_what_they_would_alone(starter):
    spectra = [Spectrum(**invented_spectrum(smiles)) for smiles in AWKWARD[:5]]
    options = {"preset": "fast", "kept": 2, "top_k": 50}
    alone = [starter.generate(spectrum, **options) for spectrum in spectra]
    assert list(starter.generate_many(spectra, **options)) == alone


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"rounds": 2}, {"seed": 1}])
def test_rank_refuses_the_options_that_it_has_no_use_for(starter, paracetamol, options):
    with pytest.raises(InputError, match=next(iter(options))):
        starter.rank(paracetamol, ["CC(=O)Nc1ccc(O)cc1"], **options)


def test_every_verb_can_be_cancelled(starter, paracetamol):
    (cancel := threading.Event()).set()
    for verb, arguments in (
        (starter.rank, (paracetamol, ["CC(=O)Nc1ccc(O)cc1"])),
        (starter.formula, (paracetamol,)),
        (starter.fingerprint, (paracetamol,)),
        (starter.simulate, ("CCO",)),
    ):
        with pytest.raises(CancelledError):
            verb(*arguments, cancel=cancel)


def test_a_time_limit_cuts_rank_short(starter, paracetamol):
    isomers = ["CC(=O)Nc1ccc(O)cc1"] * 500
    result = starter.rank(paracetamol, isomers, time_limit=1e-6)
    assert (result.partial, len(result.candidates)) == (True, 1)


def test_every_query_gets_a_result_in_order(starter, paracetamol, monkeypatch):
    elucidate = pipeline.elucidate
    monkeypatch.setattr(
        pipeline, "elucidate", lambda *a, **k: elucidate(*a, **k) if k["spectrum"].id else 1 / 0
    )
    queries = [
        Unreadable("torn", "line 3"),
        Spectrum(**PARACETAMOL | {"formula": "C8H9NO3", "id": "wrong"}),
        Spectrum(**PARACETAMOL | {"id": ""}),
        paracetamol,
    ]
    found = [(result.id, result.status) for result in starter.generate_many(queries, preset="fast")]
    assert found == [
        ("torn", "refused"),
        ("wrong", "refused"),
        ("", "failed"),
        ("paracetamol", "ok"),
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mz": [], "intensity": []}, "no peaks"),
        ({"mz": [np.nan] * 6}, "nan"),
        ({"intensity": [-1] * 6}, "negative"),
        ({"intensity": [1, 2]}, "6 m/z values but 2"),
        ({"mz": np.ones(100_001), "intensity": np.ones(100_001)}, "limit is 100000"),
        ({"mz": [65, 92.1, 93, 110.1, 134, 152.1]}, "too coarse"),
        ({"precursor_mz": "high"}, "not numeric"),
        ({"formula": "C9H13NO"}, r"152\.1070, but the precursor is 152\.0706"),
        ({"formula": "C8H10NO2"}, "neutral molecule's"),
        ({"precursor_mz": 151.0633}, "neutral molecule's"),
        ({"precursor_mz": 174.0525}, r"\[M\+Na\]\+ would fit"),
        ({"formula": "C8H9NO2Sn"}, "holds Sn"),
        ({"formula": "C100H200O", "precursor_mz": 1418.5672}, "101 heavy atoms"),
        ({"formula": "C8H8NO2", "precursor_mz": 151.0628}, "closed-shell"),
        ({"formula": "C9H7N5O5P5S5F5Cl5Br5", "precursor_mz": 1245.2}, "combinations"),
        ({"adduct": "[M+Li]+"}, r"does not cover \[M\+Li\]\+.*\[M-H\]-"),
    ],
)
def test_bad_input_is_refused_with_its_cause(starter, changes, cause):
    with pytest.raises(InputError, match=cause):
        starter.generate(Spectrum(**PARACETAMOL | changes))


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "best"},
        {"top_k": 0},
        {"seed": -1},
        {"top_k": 2.5},
        {"rounds": 51},
        {"samples": 0},
        {"time_limit": 0},
    ],
)
def test_bad_options_are_refused_before_any_work(starter, options):
    with pytest.raises(InputError, match=next(iter(options))):
        starter.generate_many([], **options)


@pytest.mark.parametrize(
    "changes", [{"precursor_mz": 152}, {"precursor_mz": 152.1}, {"adduct": None}]
)
def test_the_formula_settles_a_rounded_precursor_or_missing_adduct(starter, paracetamol, changes):
    found = starter.fingerprint(Spectrum(**PARACETAMOL | changes))
    assert np.array_equal(found, starter.fingerprint(paracetamol))


def test_an_answer_without_evidence_says_so(starter):
    noise = Spectrum(**PARACETAMOL | {"mz": [70.512, 152.0706], "intensity": [1, 1]})
    result = starter.generate(noise, preset="fast")
    assert "formula alone" in result.message
    assert result.candidates[0].confidence < 0.1


def test_a_closed_model_says_so(paracetamol):
    with Elucidator() as model:
        pass
    with pytest.raises(FrigidError, match="closed"):
        model.generate(paracetamol)


def test_the_runtime_imports_no_training_code():
    script = "import sys, frigid.cli; frigid.Elucidator(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    assert not {"torch", "onnx", "sklearn", "frigid_training", "frigid_export"} & set(modules)
