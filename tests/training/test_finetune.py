import logging
import re

import torch

from frigid import read_spectra
from frigid_training import checkpoints
from frigid_training.finetune import HELD_OUT, main
from samples import SIMPLE, invented_spectrum, mgf


def test_a_laboratorys_spectra_change_the_networks_for_the_better(
    tiny_checkpoints, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    own = [smiles.replace("C", "SC", 1) for smiles in SIMPLE if not smiles.startswith("Cl")]
    (tmp_path / "lab.mgf").write_text("".join(mgf(invented_spectrum(s), SMILES=s) for s in own))
    command = [str(tmp_path / "lab.mgf"), "--from", str(tiny_checkpoints), "--recipe", "tiny", "-o"]
    assert main([*command, str(tiny_checkpoints)]) == 1
    tuned = tmp_path / "tuned"
    assert main([*command, str(tuned)]) == 0

    losses = re.findall(r"held-out loss ([\d.]+), now ([\d.]+)", caplog.text)
    assert [float(after) < float(before) for before, after in losses] == [True, True]
    (old, _), (new, header) = map(checkpoints.load_mist, (tiny_checkpoints, tuned))
    assert header.origin.recipe == "tiny-tuned"
    assert not torch.equal(old.head.weight, new.head.weight)
    assert checkpoints.load_denoiser(tuned)[1] == checkpoints.load_denoiser(tiny_checkpoints)[1]
    assert 5 < len([spectrum.formula for spectrum in read_spectra(tuned / HELD_OUT)]) < len(own) / 2
