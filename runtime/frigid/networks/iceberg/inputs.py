"""The arrays that ICEBERG's two graphs take."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from frigid.arrays import Array, Bools, Floats
from frigid.bundle.settings import IcebergSettings
from frigid.chemistry.adducts import Adduct, adduct_index
from frigid.networks.iceberg.fragments import Fragments
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.iceberg.settings import UNKNOWN_ENERGY

Inputs = dict[str, Array]


@dataclass(frozen=True)
class Condition:
    adduct: Adduct
    energy: float | None  # eV
    instrument: str | None


def generator_inputs(
    molecule: MoleculeGraph, fragments: Fragments, condition: Condition, settings: IcebergSettings
) -> Inputs:
    inputs = _inputs(molecule, fragments, condition, settings, settings.walk_steps)
    return inputs if settings.encode_once else inputs | {"rows": _rows(fragments.atoms)}


def intensity_inputs(
    molecule: MoleculeGraph, fragments: Fragments, condition: Condition, settings: IcebergSettings
) -> Inputs:
    return _inputs(molecule, fragments, condition, settings, intensity_walk_steps(settings))


def intensity_walk_steps(settings: IcebergSettings) -> int:
    return settings.walk_steps if settings.encode_once else 0


def condition_inputs(condition: Condition, settings: IcebergSettings) -> Inputs:
    energy = UNKNOWN_ENERGY if condition.energy is None else round(condition.energy)
    return {
        "adduct": np.array(adduct_index(condition.adduct, settings.adducts)),
        "energy": np.array(energy, dtype=np.float32),
        "instrument": np.array(instrument_index(condition.instrument, settings)),
    }


def instrument_index(instrument: str | None, settings: IcebergSettings) -> int:
    known = settings.instruments
    return next((known.index(name) for name in (instrument, "Unknown") if name in known), 0)


def _inputs(
    molecule: MoleculeGraph,
    fragments: Fragments,
    condition: Condition,
    settings: IcebergSettings,
    walk_steps: int,
) -> Inputs:
    inputs = condition_inputs(condition, settings) | {"broken": fragments.broken}  # [fragments]
    if settings.encode_once:
        return inputs | whole_molecule(molecule, walk_steps) | {"inside": fragments.atoms}
    return inputs | _each_fragment(molecule, fragments.atoms, walk_steps)


@lru_cache(maxsize=1024)  # All of a molecule's runs read it.
def whole_molecule(molecule: MoleculeGraph, walk_steps: int) -> Inputs:
    """The graph network has a row for each atom."""
    others, orders = molecule.neighbours
    walks = _walks(molecule, np.ones((1, len(molecule)), dtype=bool), walk_steps)[0]
    return {
        "atoms": np.hstack([molecule.features, walks, molecule.hints]),  # [rows, features]
        # [rows, neighbours]: which message of which row arrives, or 0 for none
        "neighbours": (orders > 0) * (3 * others + orders),
        "bonded": molecule.orders > 0,  # [rows, rows]
        "counts": molecule.counts.astype(np.uint8),  # [rows, elements]
    }


def _each_fragment(molecule: MoleculeGraph, inside: Bools, walk_steps: int) -> Inputs:
    """The graph network has a row for each atom of each fragment."""
    owner, atom = np.nonzero(inside)
    others, orders = (column[atom] for column in molecule.neighbours)
    is_linked = inside[owner[:, None], others] & (orders > 0)
    walks = _walks(molecule, inside, walk_steps)[owner, atom]
    share = 1 / inside.sum(axis=1, keepdims=True, dtype=np.float32)
    return {
        "atoms": np.hstack([molecule.features[atom], walks]),
        "neighbours": is_linked * (3 * _rows(inside)[owner[:, None], others] + orders),
        "pools": ((owner == np.arange(len(inside))[:, None]) * share)[:, None],
        "formulas": (inside @ molecule.counts).astype(np.int64),  # [fragments, elements]
    }


def _rows(encoded: Bools) -> Array:
    return np.asarray(encoded.cumsum() - 1).reshape(encoded.shape)


def _walks(molecule: MoleculeGraph, fragments: Bools, steps: int) -> Floats:
    """[fragments, atoms, steps]: the chance that a random walk in the fragment is back home."""
    orders = molecule.orders * fragments[:, None] * fragments[:, :, None]
    step = power = orders / np.maximum(orders.sum(axis=2, keepdims=True), 1)
    home = np.empty((*fragments.shape, steps), dtype=np.float32)
    for j in range(steps):
        home[..., j] = power.diagonal(axis1=1, axis2=2)
        power = power @ step
    return home
