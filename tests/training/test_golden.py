"""Our networks, holding the authors' weights, give the authors' outputs."""

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from numpy.testing import assert_allclose
from rdkit import Chem

import golden
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.chemistry.molecules import on_bits, parse_smiles
from frigid.networks.denoiser import tokens
from frigid.networks.denoiser.vocabulary import MASK, PAD, Vocabulary
from frigid.networks.mist.inputs import Ion, mist_inputs
from frigid.networks.mist.peaks import explain
from frigid_export.published.denoiser import read_denoiser
from frigid_export.published.length import read_length
from frigid_export.published.mist import as_mist, read_mist
from frigid_export.published.tensors import PAPER
from frigid_training.data.masking import masked_batch
from frigid_training.data.structures import to_safe
from frigid_training.losses import masked_tokens
from frigid_training.networks.as_graph import tensors
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.mist import Mist

pytestmark = golden.needs_golden


def load_denoiser(name="denoiser"):
    return read_denoiser(golden.FRIGID / f"{name}.ckpt", golden.published_tokens(), 0.187)


def predict(network, cases):
    peaks, ions = network.config.peaks, []
    for case in cases:
        formula, adduct = Formula.parse(case["formula"]), parse_adduct(case["adduct"])
        fragments = explain(*np.array(case["peaks"]).T, formula, adduct, peaks)
        ions.append(Ion(formula.counts(peaks.elements), adduct, fragments))
    return network(**tensors(mist_inputs(ions, peaks, np.zeros(0)))).detach()


def conditions(case, batch):
    formula = Formula.parse(case["formula"]).counts(PAPER.denoiser.network.elements)
    bits, levels = case["bits"] or [0], [1] * len(case["bits"]) or [0]
    arrays = {"formula": formula, "bits": bits, "levels": levels}
    return {name: torch.tensor(values).expand(batch, -1) for name, values in arrays.items()}


@pytest.mark.parametrize("name", ["mist", "mist_narrow"])
@pytest.mark.parametrize(("pairs", "key"), [("all", "probs"), ("subsets", "probs_subset_pairs")])
def test_mist_from_raw_peaks(name, pairs, key):
    peaks = replace(PAPER.mist.network.peaks, max_peaks=60, max_fragments=60)
    weights = torch.load(golden.FRIGID / f"{name}.pt", weights_only=True)
    network = as_mist(
        weights, replace(PAPER.mist.network, peaks=peaks, pairs=pairs, neutral_losses=True)
    )
    cases = golden.read(golden.FRIGID / "spectra.json")
    expected = np.load(golden.FRIGID / "mist_expected.npz")
    rows = [expected[f"{case['id']}.{name}.{key}"].ravel() for case in cases]
    assert_allclose(predict(network, cases), rows, atol=1e-5)


def test_the_averaged_weights_are_read_and_not_the_raw_ones():
    network, _ = read_mist(golden.SCALED_MIST / "mist_with_raw_weights.ckpt")
    found = predict(network, golden.read(golden.SCALED_MIST / "spectra.json"))
    expected = np.load(golden.SCALED_MIST / "outputs.npz")["probabilities_with_raw_weights_file"]
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("kind", "step"), [("", 1), ("_independent", 3)])
def test_denoiser_logits(kind, step):
    network, expected = (
        load_denoiser(f"denoiser{kind}"),
        np.load(golden.FRIGID / "denoiser_expected.npz"),
    )
    for case in golden.read(golden.FRIGID / "denoiser_cases.json"):
        ids, positions = torch.tensor(case["tokens"]), expected[f"{case['id']}.positions"][::step]
        logits = network(ids, wanted=torch.arange(ids.numel()), **conditions(case, len(ids)))
        found, real = (
            logits.detach().reshape(*ids.shape, -1)[:, positions],
            ids[:, positions] != PAD,
        )
        assert_allclose(found[real], expected[f"{case['id']}.logits{kind}"][real], atol=1e-4)


def test_diffusion_loss():
    case = golden.read(golden.FRIGID / "loss_case.json")
    clean = np.array(case["clean"])
    masked = (np.array(case["noised"]) == MASK) & (clean != PAD)
    given = map(torch.from_numpy, (clean, masked, 1 / np.array(case["t"])))
    batch = masked_batch(*given) | conditions(case, 2)
    assert masked_tokens(load_denoiser(), batch).item() == pytest.approx(case["loss"], abs=1e-4)


@pytest.mark.parametrize("name", ["length_tree", "length_ridge"])
def test_length_model(name):
    model = read_length(golden.FRIGID / f"{name}.joblib")
    for case in golden.read(golden.FRIGID / "length_expected.json")[name]:
        found = model.predict(Formula.parse(case["formula"]))
        assert found == pytest.approx((case["mean"], case["sd"]), abs=1e-9)


def test_safe_strings_tokens_and_fingerprints():
    vocabulary = Vocabulary(golden.published_tokens(), PAPER.denoiser.network.elements)
    for case in golden.read(golden.FRIGID / "text_cases.json")["encode"]:
        molecule = parse_smiles(case["smiles"])
        assert on_bits(molecule).tolist() == case["bits"]
        assert to_safe(molecule, "none") == Chem.CanonSmiles(case["safe_uncut"])
        # Versions of safe-mol number the cuts differently, but make the same ones.
        assert to_safe(molecule, "brics").count(".") == case["safe_brics"].count(".")
        assert vocabulary.encode(tokens.split(case["safe_brics"], "symbol")) == case["ids"]


def test_paper_recipe_has_the_published_sizes():
    with torch.device("meta"):
        mist = Mist(PAPER.mist.network)
        denoiser = Denoiser(PAPER.denoiser.network, golden.published_tokens())
    tables, folded = 256 * 9 + 6 * 6, (30 + 2) * 896  # which we keep as buffers, or add together
    assert sum(p.numel() for p in mist.parameters()) + tables == 72_296_996
    assert sum(p.numel() for p in denoiser.parameters()) + folded == 170_627_160
