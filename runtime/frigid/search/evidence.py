"""How well each candidate's simulated spectrum accounts for the measured one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from rdkit import Chem

from frigid import peaks
from frigid.chemistry.adducts import parse_adduct
from frigid.conditions import electronvolts
from frigid.errors import InputError
from frigid.iceberg.network import Iceberg
from frigid.iceberg.simulation import Simulated, Subject, simulate
from frigid.result import Candidate, ExplainedPeak
from frigid.spectrum import Spectrum

_MOST_PEAKS = 100
_PRECURSOR_MARGIN = 0.5  # Da. All isomers explain the precursor, so it is left out.


def with_evidence(
    candidates: Sequence[Candidate], spectrum: Spectrum, iceberg: Iceberg
) -> tuple[Candidate, ...]:
    """The same candidates. One that cannot be simulated stays, without a similarity."""
    settings, subjects = iceberg.settings, {}
    for candidate in candidates:
        with suppress(InputError):
            molecule, adduct = Chem.MolFromSmiles(candidate.smiles), parse_adduct(candidate.adduct)
            subjects[candidate] = Subject.of(molecule, adduct, settings)
    energies = electronvolts(spectrum.collision_energy, spectrum.precursor_mz)
    found = simulate(iceberg, [*subjects.values()], energies, spectrum.instrument)
    simulated = dict(zip(subjects, found, strict=True))
    return tuple(_compare(c, simulated[c], spectrum) if c in simulated else c for c in candidates)


def _compare(candidate: Candidate, simulated: Simulated, spectrum: Spectrum) -> Candidate:
    highest = spectrum.precursor_mz - _PRECURSOR_MARGIN
    mz, intensity = peaks.strongest(spectrum.mz, spectrum.intensity, highest, _MOST_PEAKS)
    heights = peaks.project(mz, intensity, simulated.mz)
    norms = np.linalg.norm(intensity) * np.linalg.norm(simulated.intensity[simulated.mz <= highest])
    explained = [
        ExplainedPeak(
            mz=measured,
            formula=simulated.formula(peak),
            atoms=simulated.atom_indices(peak),
            error_ppm=float(measured / simulated.mz[peak] - 1) * 1e6,
        )
        for measured, peak in sorted(zip(mz.tolist(), peaks.nearest(mz, simulated.mz), strict=True))
        if peak >= 0
    ]
    similarity = min(float(heights @ simulated.intensity / norms), 1.0) if norms else 0.0
    return replace(candidate, similarity=similarity, peaks=tuple(explained))
