"""Molecules to simulated peaks, each with the atoms that it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from rdkit import Chem

from frigid.arrays import Bools, Floats, Ints
from frigid.bundle.settings import IcebergSettings
from frigid.chemistry import molecules
from frigid.chemistry.adducts import Adduct, adduct_index
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.networks.iceberg.inputs import Condition
from frigid.networks.iceberg.ions import SAME_FORMULA_PPM
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.iceberg.network import Iceberg, Prediction
from frigid.results import SimulatedPeak
from frigid.spectra import peaks
from frigid.spectra.conditions import electronvolts

_MOST_PEAKS = 100
_NEGLIGIBLE = 1e-4  # of the strongest ion
_WEAKEST = 0.02  # of the base peak, on the square-root scale


@dataclass(frozen=True)
class Simulated:
    """Peaks by rising m/z. Each has the atoms of the fragment that gives most of it."""

    mz: Floats
    intensity: Floats  # on the square-root scale, with 1 for the base peak
    atoms: Bools  # [peaks, atoms]
    counts: Ints  # [peaks, elements], of the ion
    elements: tuple[str, ...]

    def peaks(self, indices: Ints) -> list[SimulatedPeak]:
        return [
            SimulatedPeak(
                float(self.mz[i]),
                float(self.intensity[i]) ** 2,
                _formula_text(tuple(self.counts[i].tolist()), self.elements),
                tuple(self.atoms[i].nonzero()[0].tolist()),
            )
            for i in indices.tolist()
        ]


@lru_cache(maxsize=4096)  # Isomers have mostly the same ions.
def _formula_text(counts: tuple[int, ...], elements: tuple[str, ...]) -> str:
    return str(Formula.of(dict(zip(elements, counts, strict=True))))


@dataclass(frozen=True)
class Precursor:
    """A molecule and its adduct."""

    graph: MoleculeGraph
    order: Ints  # the graph's index for each atom as it was given
    adduct: Adduct

    @classmethod
    def of(cls, molecule: Chem.Mol, adduct: Adduct, settings: IcebergSettings) -> Self:
        """The atoms are put in canonical order, so that a spelling cannot change the spectrum."""
        smiles = Chem.MolToSmiles(molecule)
        if molecules.ISOTOPE.search(smiles):
            raise InputError("isotope labels cannot be simulated: remove them")
        written = molecules.written_order(molecule)
        canonical = cls.as_numbered(Chem.MolFromSmiles(smiles), adduct, settings)
        return replace(canonical, order=np.argsort(written))

    @classmethod
    def as_numbered(cls, molecule: Chem.Mol, adduct: Adduct, settings: IcebergSettings) -> Self:
        adduct_index(adduct, settings.adducts)
        if not molecules.is_compound(molecule):
            raise InputError(
                "this is a salt, a mixture or an ion: give one neutral molecule or permanent cation"
            )
        is_cation = Chem.GetFormalCharge(molecule) > 0
        if is_cation and not adduct.is_cation:
            raise InputError(f"this is a permanent cation, which has no {adduct}: give [M]+")
        if adduct.is_cation and not is_cation:
            raise InputError("[M]+ is for permanent cations: give an adduct such as [M+H]+")
        graph = MoleculeGraph.of(molecule, settings.elements)
        return cls(graph, np.arange(len(graph)), adduct)


def conditions(
    adduct: Adduct, energy: str | None, precursor_mz: float, instrument: str | None
) -> list[Condition]:
    return [Condition(adduct, volts, instrument) for volts in electronvolts(energy, precursor_mz)]


async def simulate(
    iceberg: Iceberg,
    jobs: Sequence[tuple[Precursor, Sequence[Condition]]],
    *,
    break_once: bool = False,
) -> list[Simulated]:
    """For each molecule one spectrum, which has each ion at its strongest over the conditions.

    With `break_once`, the fragments that are found at the middle energy serve for all.
    """
    each = [(precursor.graph, condition) for precursor, wanted in jobs for condition in wanted]
    middles = [wanted[len(wanted) // 2] for _, wanted in jobs for _ in wanted]
    found = iter(await iceberg.predict(each, middles if break_once else None))
    return [
        _merge([_peaks(next(found), precursor, iceberg) for _ in wanted])
        for precursor, wanted in jobs
    ]


def _peaks(found: Prediction, precursor: Precursor, iceberg: Iceberg) -> Simulated:
    own, change = iceberg.settings.elements, dict(precursor.adduct.change)
    elements = (*own, *sorted(set(change) - set(own)))
    kept = np.flatnonzero(found.intensity >= _NEGLIGIBLE * found.intensity.max())
    ions, shares = found.ions.take(kept), found.intensity[kept]
    same = peaks.group(ions.mz, SAME_FORMULA_PPM)
    lead, intensity = peaks.leaders(same, shares), np.bincount(same, shares).astype(float)
    atoms = found.fragments.atoms[ions.fragment[lead]]

    by_atom = np.zeros((len(precursor.graph), len(elements)), dtype=np.float32)
    by_atom[:, : len(own)] = precursor.graph.counts
    gained = precursor.adduct.counts(elements)
    counts = (atoms @ by_atom).astype(np.int64) + ions.has_adduct[lead, None] * gained
    counts[:, elements.index("H")] += ions.shift[lead]
    is_possible = ((counts >= 0) & (counts <= by_atom.sum(axis=0) + gained)).all(axis=1)
    intensity *= is_possible / max(intensity[is_possible].max(initial=0), 1e-30)
    return Simulated(ions.mz[lead], intensity, atoms[:, precursor.order], counts, elements)


def _merge(parts: Sequence[Simulated]) -> Simulated:
    mz, intensity, atoms, counts = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("mz", "intensity", "atoms", "counts")
    )
    lead = peaks.leaders(peaks.group(mz, SAME_FORMULA_PPM), intensity)
    kept = lead[np.sort(np.argsort(-intensity[lead], kind="stable")[:_MOST_PEAKS])]
    kept = kept[intensity[kept] >= _WEAKEST]
    return Simulated(mz[kept], intensity[kept], atoms[kept], counts[kept], parts[0].elements)
