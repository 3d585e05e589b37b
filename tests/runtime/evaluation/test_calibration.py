import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frigid import Elucidator, Spectrum
from frigid.arrays import log_softmax, sigmoid
from frigid.bundle import Bundle
from frigid.cli import main
from frigid.evaluation.calibration import Observed, fit
from frigid.evaluation.metrics import calibration_error
from frigid.results import FormulaCandidate
from frigid.scoring.known import Hits, Kind, about_list
from frigid.scoring.ranker import Ranker
from frigid.scoring.weights import score
from samples import PARACETAMOL, SIMPLE, invented_spectrum, mgf

USUAL = Ranker.uncalibrated()


def random_candidates(rng, count, scales):
    """Keyed by made-up SMILES."""
    rows = rng.normal(size=(count, len(scales))) * scales
    return {"C" * i: dict(zip(USUAL.weights, row, strict=True)) for i, row in enumerate(rows, 1)}


def test_fitted_confidences_come_true_as_often_as_they_say():
    rng, observed = np.random.default_rng(0), []
    weights = {name: 1.5 * weight or -1 for name, weight in USUAL.weights.items()}
    for i in range(1500):
        candidates = random_candidates(rng, 6, 1 / np.array(list(weights.values())))
        about = {"assigned": rng.normal(), "effort": rng.normal()}
        chances = np.exp(log_softmax(score(list(candidates.values()), weights)))
        truth = rng.choice(list(candidates), p=chances)
        is_found = rng.random() < sigmoid(np.array(2 * about["assigned"] + about["effort"]))
        observed.append(
            Observed(f"[{i + 1}CH4]", candidates, about, {truth} if is_found else set())
        )
    fitted = fit(observed[:500])
    assert fitted.weights == pytest.approx(weights, rel=0.3)
    assert fitted.known[Kind.LIBRARY].weights != USUAL.known[Kind.LIBRARY].weights
    assert fitted.known[Kind.SPECTRUM] == USUAL.known[Kind.SPECTRUM]

    others = observed[500:]
    chances = np.exp(
        [fitted.log_probabilities(o.candidates, [], o.about_search, {}) for o in others]
    )
    hits = ["C" * (1 + row.argmax()) in o.truths for o, row in zip(others, chances, strict=True)]
    assert calibration_error(chances.max(axis=1), np.array(hits)) < 0.05


@given(
    st.dictionaries(st.sampled_from(Kind), st.sets(st.integers(1, 6), min_size=1)),
    st.sampled_from([{"effort": -3}, {"effort": 2}, None]),
    st.integers(0, 99),
)
def test_chances_never_add_up_to_more_than_one(lists, about, seed):
    candidates = random_candidates(np.random.default_rng(seed), 6, [3] * len(USUAL.weights))
    hits = [
        Hits(kind, {"C" * n: {} for n in members}, about_list(10**seed, len(members), False))
        for kind, members in lists.items()
    ]
    total = np.exp(USUAL.log_probabilities(candidates, hits, about, {})).sum()
    assert 0 < total <= 1 + 1e-9
    assert about or total == pytest.approx(1)


def test_a_fit_that_tells_readings_apart_gets_weight():
    rng, observed = np.random.default_rng(0), []
    cation, amine = (FormulaCandidate(*ion, 0.5, 0) for ion in (("C4H12N", "[M]+"), ("C4H11N", "")))
    for i in range(100):
        readings = {f: {"explained": rng.normal(3 * (f == cation))} for f in (cation, amine)}
        candidates = random_candidates(rng, 2, [1] * len(USUAL.weights))
        one = Observed(f"[{i + 1}CH4]", candidates, {}, {"C"}, readings=readings)
        observed.append(replace(one, ion=("C4H12N", "[M]+")))
    assert fit(observed).reading_weights["explained"] > USUAL.reading_weights["explained"]


def test_only_a_calibrated_bundle_reports_confidence(tiny_bundle, tmp_path):
    labelled, target = tmp_path / "labelled.mgf", tmp_path / "calibrated"
    small = sorted(SIMPLE, key=len)[:32]
    labelled.write_text("".join(mgf(invented_spectrum(s), SMILES=s) for s in small))
    command = ["calibrate", str(labelled), "--preset", "fast", "--bundle", str(tiny_bundle)]
    assert main([*command, "-o", str(target)]) == 0
    spectrum = Spectrum(**invented_spectrum("CCOCCO"))
    with Elucidator(tiny_bundle) as before, Elucidator(target) as after:
        assert before.generate(spectrum, preset="fast").candidates[0].confidence is None
        assert 0 < after.generate(spectrum, preset="fast").candidates[0].confidence < 1
        assert after.generate(spectrum, preset="paper").candidates[0].confidence is None


def test_too_few_compounds_are_refused(tmp_path, capsys):
    (tmp_path / "few.mgf").write_text(mgf(PARACETAMOL, SMILES="CC(=O)Nc1ccc(O)cc1"))
    assert main(["calibrate", str(tmp_path / "few.mgf"), "-o", str(tmp_path / "out")]) == 1
    assert "at least 30" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_another_bundle_is_replaced_only_by_force(tmp_path, capsys):
    (tmp_path / "few.mgf").write_text(mgf(PARACETAMOL, SMILES="CC(=O)Nc1ccc(O)cc1"))
    other = shutil.copytree(Bundle.open().folder, tmp_path / "other")
    command = ["calibrate", str(tmp_path / "few.mgf"), "-o", str(other)]
    for more, cause in (
        ([], "another bundle"),
        (["--force"], "30"),
        (["--bundle", str(other)], "30"),
    ):
        assert main(command + more) == 1
        assert cause in capsys.readouterr().err
