"""The arrays that the MIST graph takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from frigid.arrays import Array, Floats, Ints
from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import Adduct, adduct_index, bare_ion
from frigid.chemistry.formula import Formula
from frigid.networks.mist.peaks import AssignedPeaks, explain, formula_keys

PAIRED_PEAKS = 24
CATION, ANION, LOSS, DIFFERENCE = range(4)
_NO_LEXICON = np.empty(0, np.int64)


@dataclass(frozen=True)
class Ion:
    """A precursor and its explained peaks."""

    counts: Ints  # [elements], of the neutral molecule
    adduct: Adduct
    fragments: AssignedPeaks

    @classmethod
    def of(
        cls, mz: Floats, intensity: Floats, formula: Formula, adduct: Adduct, settings: PeakSettings
    ) -> Self:
        """A permanent cation is counted less a proton, as fragments are, so that losses add up."""
        carrier = adduct
        if adduct.is_cation and formula["H"]:
            formula = Formula.of(dict(formula.atoms) | {"H": formula["H"] - 1})
            carrier = bare_ion(1)
        fragments = explain(mz, intensity, formula, carrier, settings)
        return cls(formula.counts(settings.elements), adduct, fragments)


def terms(ion: Ion) -> tuple[Ints, Floats]:
    """Keys and weights of the formulas of fragments, of losses, and of steps between fragments."""
    fragments = ion.fragments
    keys = formula_keys(fragments.counts)
    weight = np.sqrt(fragments.intensity)
    paired = fragments.counts[:PAIRED_PEAKS]
    holds = (paired[:, None] >= paired).all(axis=-1)
    larger, smaller = np.nonzero(holds & ~np.eye(len(paired), dtype=bool))
    kinds = (
        (keys, _fragment_kind(ion.adduct), weight),
        (formula_keys(ion.counts) - keys, LOSS, weight),
        (keys[larger] - keys[smaller], DIFFERENCE, weight[larger] * weight[smaller] / 2),
    )
    return (
        np.concatenate([4 * key + kind for key, kind, _ in kinds]),
        np.concatenate([weights for *_, weights in kinds]),
    )


def _fragment_kind(adduct: Adduct) -> int:
    return CATION if adduct.charge > 0 else ANION


def mist_inputs(
    ions: Sequence[Ion], settings: PeakSettings, lexicon: Ints = _NO_LEXICON
) -> dict[str, Array]:
    """A padded batch. `lexicon` holds the sorted keys of the terms that the network knows."""
    shape = (len(ions), 1 + max(len(ion.fragments) for ion in ions))
    formulas = np.zeros((*shape, len(settings.elements)), dtype=np.int64)
    adducts = np.zeros(shape, dtype=np.int64)
    intensity = np.zeros(shape, dtype=np.float32)  # Zero marks padding.
    bag = np.zeros((len(ions), len(lexicon)), dtype=np.float32)
    for i, ion in enumerate(ions):
        rows = slice(1, 1 + len(ion.fragments))
        formulas[i, 0], formulas[i, rows] = ion.counts, ion.fragments.counts
        adducts[i, 0] = adduct_index(ion.adduct, settings.adducts)
        adducts[i, rows] = ion.fragments.adducts
        intensity[i, 0], intensity[i, rows] = 1, ion.fragments.intensity
        if len(lexicon):
            keys, weights = terms(ion)
            slots = np.searchsorted(lexicon[:-1], keys)
            known = lexicon[slots] == keys
            np.maximum.at(bag[i], slots[known], weights[known].astype(np.float32))
    inputs: dict[str, Array] = {"formulas": formulas, "adducts": adducts, "intensity": intensity}
    return inputs | {"bag": bag} if len(lexicon) else inputs
