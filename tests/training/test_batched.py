"""What training does for whole batches is what the runtime does for one molecule or spectrum."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rdkit import Chem

from frigid.backends.tables import HostTable
from frigid.bundle import Bundle
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.chemistry.molecules import formula_of
from frigid.networks.batching import Threads, stack
from frigid.networks.denoiser import network as host
from frigid.networks.denoiser.conditioning import active_bits
from frigid.networks.denoiser.sequences import blank_sequences
from frigid.networks.denoiser.vocabulary import MASK
from frigid.networks.iceberg.inputs import Condition, condition_inputs
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.mist.inputs import Ion, mist_inputs, terms
from frigid.networks.mist.peaks import AssignedPeaks, pool
from frigid.networks.requests import run_alone
from frigid_export.graphs import Conditioning, Step, denoiser_settings
from frigid_training import checkpoints, losses
from frigid_training.data.augmentation import MeasuredSpectra, SimulatedSpectra
from frigid_training.data.fragmentation import Measurement, intensity_example
from frigid_training.data.growth import graph_arrays, grow, network_inputs
from frigid_training.data.intensity_batches import intensity_batch
from frigid_training.data.ion_tables import IonRules
from frigid_training.data.peak_tables import peak_table, trimmed, with_bag
from frigid_training.data.spectra import Compound
from frigid_training.data.tables import on_device
from frigid_training.networks.as_graph import TorchGraph
from frigid_training.networks.denoiser import Denoiser
from frigid_training.recipe import load_recipe

RECIPE = load_recipe("starter").mist
PEAKS = RECIPE.network.peaks
IONS = [
    ("CC(=O)Nc1ccc(O)cc1", "[M+H]+"),
    ("Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1", "[M-H]-"),
    ("OCC1OC(Oc2ccccc2CO)C(O)C(O)C1O", "[M+Na]+"),
    ("CCCCCCCCCCCCCCCCCC(=O)OCC(O)COC(=O)CCCCCCCCCCCCCN", "[M+NH4]+"),
    ("OCC1OC(Oc2ccc(Cl)cc2)C(O)C(O)C1O", "[M+HCOO]-"),
    ("CC(O)C1CCC(=O)NC1", "[M+H-H2O]+"),
    ("CC(=O)OCC[N+](C)(C)C", "[M]+"),
]


@pytest.fixture(scope="module")
def iceberg():
    return checkpoints.load_iceberg(Bundle.open().folder)[0]


@pytest.fixture(params=IONS, ids=[adduct for _, adduct in IONS])
def both(request, iceberg):
    """A molecule's job, the runtime's prediction for it, and the batch that holds it."""
    smiles, adduct = request.param
    settings, molecule = iceberg.config.settings, Chem.MolFromSmiles(smiles)
    job = MoleculeGraph.of(molecule, settings.elements), Condition(parse_adduct(adduct), 30, None)
    arrays = graph_arrays([job[0]], settings) | stack([condition_inputs(job[1], settings)])
    batch = grow(iceberg, on_device(arrays), bfloat16=False)
    return molecule, job, run_alone(iceberg.hosted().predict([job]))[0], batch


@torch.no_grad()
def test_a_batch_gives_the_runtimes_spectrum_and_the_peaks_that_mist_would_read(both, iceberg):
    molecule, (_, condition), expected, batch = both
    rules = IonRules.of(iceberg.config.settings)
    bins = rules.bins(batch)
    outputs = iceberg.intensity(**network_inputs(batch))
    heights = losses.bin_heights(*outputs, bins.of_ion, bins.mz.shape[1])
    same = expected.ions.bins(iceberg.config.settings)
    mz, intensity = np.zeros(same.max() + 1), np.bincount(same, expected.intensity)
    mz[same] = expected.ions.mz
    found = bins.heights_of(torch.tensor(mz)[None], torch.tensor(intensity)[None]).float()
    assert torch.cosine_similarity(found, heights) > 0.995  # Symmetric atoms may be swapped.

    heights, chosen = heights.topk(8)
    read = trimmed(rules.as_read(batch["adduct"], bins, chosen, heights, PEAKS))
    peaks = bins.mz[0, chosen[0]].numpy(), heights[0].numpy() ** 2
    ion = Ion.of(*peaks, formula_of(molecule), condition.adduct, PEAKS)
    ion = Ion(ion.counts, ion.adduct, ion.fragments.take(ion.fragments.intensity >= 0.01))
    for name in "formulas", "adducts":
        assert read[name].tolist() == trimmed(peak_table([ion], PEAKS))[name].tolist()


def test_a_batch_has_the_target_of_a_single_example(both, iceberg):
    _, (graph, condition), expected, batch = both
    settings = iceberg.config.settings
    mz, intensity = np.append(expected.ions.mz[:40:7] + 1e-3, 20.5), np.linspace(1, 0.3, 7)
    measured = Measurement(condition, mz, intensity)
    single = intensity_example(graph, measured, expected.fragments, settings)["target"]
    rows = batch | on_device({"mz": mz[None], "intensity": intensity[None]})
    target = intensity_batch(rows, IonRules.of(settings))["target"]
    np.testing.assert_allclose(target[target > 0], single[single > 0], rtol=1e-5)


def random_ion(rng, adduct="[M+H]+"):
    counts, peaks = Formula.parse("C9H12N2O2").counts(PEAKS.elements), rng.integers(1, 70)
    parts = rng.binomial(counts, rng.random((peaks, 1)))
    heights = rng.permutation(np.arange(1, peaks + 1)) / 128  # exact in float16
    fragments = pool([AssignedPeaks(parts, np.zeros(peaks, int), heights)], PEAKS)
    return Ion(counts, parse_adduct(adduct), fragments)


@given(st.integers(0, 999))
def test_a_batch_has_the_runtimes_bag(seed):
    rng = np.random.default_rng(seed)
    ions = [random_ion(rng, adduct) for adduct in ("[M+H]+", "[M-H]-", "[M+Na]+")]
    lexicon = np.unique(np.concatenate([terms(ion)[0][::2] for ion in ions]))
    bag = with_bag(trimmed(peak_table(ions, PEAKS)), PEAKS, torch.from_numpy(lexicon))["bag"]
    np.testing.assert_allclose(bag, mist_inputs(ions, PEAKS, lexicon)["bag"], atol=1e-6)


@given(st.integers(0, 999), st.booleans())
def test_a_varied_spectrum_is_one_that_the_runtime_could_give(seed, is_simulated):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    ions = [random_ion(rng, adduct) for adduct in ("[M+H]+", "[M+H]+", "[M-H]-") * 2]
    spectra = SimulatedSpectra(peak_table(ions, PEAKS), 3, RECIPE)
    if not is_simulated:
        compounds = [Compound("", None, [], some) for some in (ions[:3], ions[3:])]
        spectra = MeasuredSpectra.of(compounds, RECIPE)
    varied = trimmed(spectra.varied(torch.tensor([0, 1, 1])))
    for formulas, intensity in zip(varied["formulas"], varied["intensity"], strict=True):
        peaks = formulas[1:][intensity[1:] > 0]
        assert (formulas <= formulas[0]).all()
        assert len(peaks.unique(dim=0)) == len(peaks) <= PEAKS.max_fragments
        assert intensity[0] == 1
        assert (intensity.diff() <= 0).all()


@torch.no_grad()
@pytest.mark.parametrize("has_peaks", [True, False])
def test_the_runtime_gives_the_denoiser_the_peaks_that_training_does(loaded, has_peaks):
    torch.manual_seed(0)
    config = replace(load_recipe("large").denoiser.network, width=32, heads=4, layers=1)
    network = Denoiser(config, loaded.vocabulary.tokens).eval()
    for weight in network.parameters():
        weight.normal_(std=0.3)  # so that each input counts
    hosted = host.Denoiser(
        TorchGraph(Conditioning(network), ("context",)),
        TorchGraph(Step(network), ("logits", "fresh")),
        denoiser_settings(network),
        HostTable,
        loaded.denoiser.limits,
        Threads(),
    )
    rng, formula = np.random.default_rng(0), Formula.parse("C9H12N2O2")
    ion, fingerprint = random_ion(rng), rng.random(4096) ** 200
    ion = Ion(ion.counts, ion.adduct, ion.fragments.take(slice(5)))
    tokens = blank_sequences(np.array([15]))
    with ExitStack() as scope:
        context = hosted.condition(formula, fingerprint, scope, ion if has_peaks else None)
        found = run_alone(hosted.predict(run_alone(context), tokens, tokens == MASK))

    peaks = trimmed(peak_table([ion], config.peaks))
    peaks["intensity"] *= has_peaks
    given = ion.counts, *active_bits(fingerprint, config.thresholds)
    logits = network(
        torch.from_numpy(tokens).long(),
        *(torch.from_numpy(array)[None] for array in given),
        wanted=torch.arange(1, 14),
        **peaks,
    )
    np.testing.assert_allclose(found, host.log_probabilities(logits.numpy()), atol=1e-3)
