"""Spectra that ICEBERG simulates for listed structures, for MIST and the denoiser to learn from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from rdkit import Chem

from frigid.arrays import Array
from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.networks.batching import in_batches
from frigid.networks.iceberg.inputs import Condition
from frigid.networks.iceberg.simulation import Precursor, simulate
from frigid.networks.mist.inputs import Ion
from frigid.networks.requests import run_alone
from frigid.spectra.conditions import electronvolts
from frigid_training.data.caching import cached_chunks
from frigid_training.data.spectra import Compound
from frigid_training.data.structures import Structure
from frigid_training.networks.iceberg import Iceberg, IcebergConfig
from frigid_training.precision import mixed_precision

_BLOCK = 100_000  # A run with more structures reuses the cached blocks of one with fewer.
_CHUNK = 2000
_MERGED_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class SimulatedSpectrum:
    structure: Structure
    ion: Ion


def simulate_structures(
    structures: Sequence[Structure],
    measured: Sequence[Compound],
    iceberg: Iceberg,
    peaks: PeakSettings,
    rng: np.random.Generator,
    cache: Path,
) -> list[SimulatedSpectrum]:
    """A spectrum for each structure, under the conditions of a measured one, by formula."""
    shared, spectra = (iceberg.config, iceberg.arrays(), peaks), []
    for block in in_batches(structures, _BLOCK):
        # Like formulas need no padding, and share their sub-formulas.
        ordered = sorted(block, key=lambda structure: structure.formula)
        jobs = [(s.formula, s.smiles, _draw_condition(measured, rng)) for s in ordered]
        ions = cached_chunks(_simulate, jobs, shared, cache, "Simulating spectra", _CHUNK)
        spectra += [SimulatedSpectrum(s, ion) for s, ion in zip(ordered, ions, strict=True) if ion]
    return sorted(spectra, key=lambda spectrum: spectrum.structure.formula)


def _draw_condition(measured: Sequence[Compound], rng: np.random.Generator) -> Condition:
    compound = measured[int(rng.integers(len(measured)))]
    index = rng.integers(len(compound.measured))
    spectrum = compound.measured[index]
    energy = electronvolts(spectrum.collision_energy, spectrum.precursor_mz)[-1]
    is_merged = rng.random() < _MERGED_SHARE
    return Condition(
        compound.spectra[index].adduct, None if is_merged else energy, spectrum.instrument
    )


def _simulate(
    jobs: Sequence[tuple[str, str, Condition]],
    config: IcebergConfig,
    weights: dict[str, Array],
    peaks: PeakSettings,
) -> list[Ion | None]:
    """For each formula, SMILES and condition, the ion as MIST reads it, if it can be simulated."""
    formulas, usable = [Formula.parse(text) for text, _, _ in jobs], {}
    for i, (_, smiles, drawn) in enumerate(jobs):
        molecule = Chem.MolFromSmiles(smiles)
        condition = _suited(drawn, molecule)
        with suppress(InputError):
            if set(formulas[i].elements) <= set(peaks.elements):
                precursor = Precursor.as_numbered(molecule, condition.adduct, config.settings)
                usable[i] = precursor, [condition]

    iceberg = Iceberg.of_arrays(config, weights).hosted()
    with mixed_precision(torch.device("cpu")):
        spectra = run_alone(simulate(iceberg, list(usable.values())))
    ions: list[Ion | None] = [None] * len(jobs)
    for (i, (precursor, _)), found in zip(usable.items(), spectra, strict=True):
        with suppress(InputError):
            ions[i] = Ion.of(found.mz, found.intensity**2, formulas[i], precursor.adduct, peaks)
    return ions


_ACIDIC = Chem.MolFromSmarts("[#7,#8,#16;!H0]")


def _suited(condition: Condition, molecule: Chem.Mol) -> Condition:
    """The condition, with an adduct that the molecule can form."""
    if Chem.GetFormalCharge(molecule):
        return replace(condition, adduct=parse_adduct("[M]+"))
    lacks_proton = condition.adduct.charge < 0 and not molecule.HasSubstructMatch(_ACIDIC)
    if condition.adduct.is_cation or lacks_proton:
        return replace(condition, adduct=parse_adduct("[M+H]+"))
    return condition
