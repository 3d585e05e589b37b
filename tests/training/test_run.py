import subprocess
import sys

import numpy as np
import pytest
import torch

from frigid import InputError
from frigid.chemistry.molecules import formula_of, parse_smiles
from frigid.networks.denoiser.length import LengthModel
from frigid_training import checkpoints, fitting
from frigid_training.__main__ import main
from frigid_training.recipe import load_recipe
from frigid_training.run import Run
from frigid_training.train_mist import bit_frequency, predict_val


def train_mist(data, folder, *settings):
    Run(load_recipe("tiny", settings), data, folder).train_mist()
    return checkpoints.load_mist(folder)


def test_mist_learns_more_than_bit_frequencies(tiny_data, tiny_checkpoints):
    library = Run(load_recipe("tiny"), tiny_data, tiny_checkpoints).library
    mist, _ = checkpoints.load_mist(tiny_checkpoints)
    predicted, truth = (tensor.numpy() for tensor in predict_val(mist, library))
    assert np.square(predicted - truth).sum() < np.square(bit_frequency(library) - truth).sum()


def test_larger_molecules_get_longer_sequences(tiny_checkpoints):
    model = LengthModel.load(tiny_checkpoints / checkpoints.LENGTH)
    short, long = (model.predict(formula_of(parse_smiles(s)))[0] for s in ("CCOC", "CCCNc1ccccc1"))
    assert short + 4 < long


def test_a_killed_run_ends_as_an_unbroken_one(tiny_data, tiny_checkpoints, tmp_path, monkeypatch):
    save = fitting.Fit._save

    def save_and_die(self):
        save(self)
        if self.progress.steps == 15:
            raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "_SAVE_EVERY_SECONDS", 0)
        patch.setattr(fitting.Fit, "_save", save_and_die)
        with pytest.raises(MemoryError):
            train_mist(tiny_data, tmp_path)
    resumed, header = train_mist(tiny_data, tmp_path)
    assert header.origin.training["steps"] == 40
    unbroken, _ = checkpoints.load_mist(tiny_checkpoints)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)


def test_time_bounds_a_run_and_other_settings_cannot_resume_it(tiny_data, tmp_path):
    cosine = ("mist.loss='cosine'", "mist.network.growth_stages=1", "mist.optimiser.muon_rate=1e-3")
    _, header = train_mist(tiny_data, tmp_path, "mist.optimiser.minutes=1e-9", *cosine)
    assert header.origin.training["steps"] == 1
    with pytest.raises(InputError, match="other data or settings"):
        train_mist(tiny_data, tmp_path, "seed=1", *cosine)


def small_sizes():
    """For the recipe `large`, as `--set` options."""
    brief = "{steps=3, warm_up_steps=1, bfloat16=false}"
    network = "{width=16, steps=1, layers=1, heads=2, feed_forward=16, ion_slots=101}"
    settings = [
        "data={spectra=['spectra.mgf'], structures=[{path='structures.smi'}], exclude=[]}",
        f"iceberg={{batch=4, generator={brief}, intensity={brief}, network.intensity={network}}}",
        f"iceberg.teachers={{count=2, batch=4, optimiser={brief}, network={network}}}",
        "iceberg.network={settings.max_fragments=12, generator={width=8, steps=1}}",
        f"mist={{batch=8, optimiser={brief}, pretraining={{structures=40, optimiser={brief}}}}}",
        "mist.network={width=16, set_layers=1, lexicon_size=64, bag_width=16, peak_patterns=8}",
        f"denoiser={{batch_tokens=128, prefix_share=0.5, optimiser={brief}, tuning={brief}}}",
        "denoiser={measured_share=0.7, network={width=64, layers=1, feed_forward=16}}",
        "denoiser.optimiser.devices=2",
    ]
    return [f"--set={line}" for line in settings]


def test_the_large_recipe_trains_at_a_small_size_in_two_processes(tiny_data, tmp_path):
    command = [sys.executable, "-m", "frigid_training", "large", "--data", tiny_data]
    stages = ["--only", "iceberg", "mist", "denoiser"]
    subprocess.run([*command, "-o", tmp_path, *stages, *small_sizes()], check=True)
    for load in checkpoints.load_iceberg, checkpoints.load_mist, checkpoints.load_denoiser:
        network, header = load(tmp_path)
        assert header.origin.training["steps"] == 3 + 3
        assert all(parameter.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["huge"], "no recipe 'huge'"),
        (["tiny", "--set", "mist.batsh=3"], "batsh"),
        (["tiny", "--set", "mist.batch=0"], "mist.batch"),
        (["tiny", "--set", "denoiser.prefix_share=0.5"], "ordered"),
        (["tiny", "--set", "denoiser.clean_share=0.5"], "no simulated spectra"),
        (["large", "--set", "mist.pretraining.share=0.9"], "has not seen those spectra"),
        (["starter", "--set", "iceberg.network.settings.encode_once=false"], "encode_once"),
        (["tiny"], "spectra.mgf"),
    ],
)
def test_mistakes_are_named(arguments, cause, tmp_path, capsys):
    assert main([*arguments, "--data", str(tmp_path), "-o", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
