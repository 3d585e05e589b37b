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
    if not (folder / checkpoints.ICEBERG).exists():
        Run(load_recipe("tiny"), data, folder).train_iceberg()
    Run(load_recipe("tiny", settings), data, folder).train_mist()
    return checkpoints.load_mist(folder)


def test_mist_learns_more_than_bit_frequencies(tiny_data, tiny_checkpoints):
    library = Run(load_recipe("tiny"), tiny_data, tiny_checkpoints).library
    predicted, truth = predict_val(checkpoints.load_mist(tiny_checkpoints)[0], library)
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
    assert header.origin.training["steps"] == 5 + 40
    unbroken, _ = checkpoints.load_mist(tiny_checkpoints)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)


def test_time_bounds_a_run_and_other_settings_cannot_resume_it(tiny_data, tmp_path):
    cosine = ("mist.loss='cosine'", "mist.network.growth_stages=1", "mist.optimiser.muon_rate=1e-3")
    _, header = train_mist(tiny_data, tmp_path, "mist.optimiser.minutes=1e-9", *cosine)
    assert header.origin.training["steps"] == 5 + 1
    with pytest.raises(InputError, match="other data or settings"):
        train_mist(tiny_data, tmp_path, "seed=1", *cosine)


def test_two_processes_train_the_starters_kind_of_denoiser(tiny_data, tmp_path):
    options = ["norm_first", "rotary", "shared_context", "ordered", "predicts_next", "hints"]
    settings = [f"denoiser.network.{option}=true" for option in options] + [
        "denoiser={tokens='atom', cuts='none', prefix_share=0.5, batches_per_step=2}",
        "denoiser.any_root_share=0.5",
        "denoiser.optimiser={devices=2, steps=3, muon_rate=1e-3}",
        "mist.optimiser.steps=2",
        "length={stages=3, depth=0}",
    ]
    command = [sys.executable, "-m", "frigid_training", "tiny", "--data", tiny_data, "-o", tmp_path]
    subprocess.run([*command, *(f"--set={line}" for line in settings)], check=True)
    network, header = checkpoints.load_denoiser(tmp_path)
    assert header.origin.training["steps"] == 3 + 3  # with the tuning
    assert all(parameter.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["huge"], "no recipe 'huge'"),
        (["tiny", "--set", "mist.batsh=3"], "batsh"),
        (["tiny", "--set", "mist.batch=0"], "mist.batch"),
        (["tiny", "--set", "denoiser.prefix_share=0.5"], "ordered"),
        (["tiny"], "spectra.mgf"),
    ],
)
def test_mistakes_are_named(arguments, cause, tmp_path, capsys):
    assert main([*arguments, "--data", str(tmp_path), "-o", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
