"""The runtime's `Growth` of fragments, for thousands of molecules at once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Array
from frigid.bundle.settings import IcebergSettings
from frigid.networks.batching import stack
from frigid.networks.iceberg.inputs import whole_molecule
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.iceberg.settings import DEPTH
from frigid_training.data.tables import Table, gather, is_first
from frigid_training.networks.iceberg import Iceberg
from frigid_training.precision import mixed_precision

_FEWEST_ATOMS, _ATOM_MULTIPLE = 32, 16
_STEPS_BETWEEN_CHECKS = 4  # of a flood fill. Each check waits for the GPU.


def padded_size(atoms: int) -> int:
    return max(_FEWEST_ATOMS, -(-atoms // _ATOM_MULTIPLE) * _ATOM_MULTIPLE)


def graph_arrays(molecules: Sequence[MoleculeGraph], settings: IcebergSettings) -> dict[str, Array]:
    """The molecules, padded and in narrow types."""
    examples = []
    for molecule in molecules:
        inputs = whole_molecule(molecule, settings.walk_steps)
        examples.append(
            {
                "atoms": inputs["atoms"],
                "neighbours": inputs["neighbours"].astype(np.int16),
                "counts": inputs["counts"],
                "orders": molecule.orders.astype(np.uint8),
                "kinds": molecule.kinds,
            }
        )
    size = padded_size(max(map(len, molecules)))
    blank = {name: np.zeros((size, *a.shape[1:]), a.dtype) for name, a in examples[0].items()}
    blank["orders"] = np.zeros((size, size), np.uint8)
    arrays = {name: array[1:] for name, array in stack([blank, *examples]).items()}
    return arrays | {"atoms": arrays["atoms"].astype(np.float16)}


def network_inputs(batch: Table) -> Table:
    """What either of ICEBERG's networks takes of graphs, conditions and fragments."""
    return {
        "atoms": batch["atoms"].float(),
        "neighbours": batch["neighbours"].long(),
        "bonded": batch["orders"] > 0,
        "broken": batch["broken"].long(),
        **{name: batch[name] for name in ("counts", "inside", "adduct", "energy", "instrument")},
    }


@torch.no_grad()
def grow(iceberg: Iceberg, batch: Table, bfloat16: bool = True) -> Table:
    """Adds each molecule's likeliest fragments to graphs and conditions: `inside` and `broken`."""
    most, inside = iceberg.config.settings.max_fragments, (batch["kinds"] > 0)[:, None]
    probability = torch.ones(len(inside), 1, device=inside.device)  # 0 on padding
    broken, is_new = torch.zeros_like(probability, dtype=torch.uint8), probability > 0
    for _ in range(DEPTH):
        with mixed_precision(inside.device, bfloat16):
            inputs = network_inputs(batch | {"inside": inside, "broken": broken})
            removal = iceberg.generator(**inputs).float().sigmoid()
        known, size = inside.shape[1:]
        moves = (probability * is_new)[..., None] * removal * inside
        chances = torch.cat([probability, moves.flatten(1)], dim=1)
        chance, best = chances.topk(min(2 * most, chances.shape[1]))
        move = (best - known).clamp(min=0)
        with mixed_precision(inside.device, bfloat16):  # It counts bonds, which it does exactly.
            pieces, cut = _remove_atoms(batch, gather(inside, move // size), move % size)
            inside = torch.cat([inside, pieces.flatten(1, 2)], dim=1)
            valences = (inside.float() @ batch["orders"].float()) * inside
        cut += gather(broken, move // size)[..., None]
        broken = torch.cat([broken, cut.flatten(1)], dim=1)
        chance = (chance * (best >= known)).repeat_interleave(pieces.shape[2], dim=1)
        probability = torch.cat([probability, chance], dim=1)

        # Fragments whose atoms have the same kinds and valences count as one. The first stays.
        keys = (valences.double() @ batch["kinds"][..., None])[..., 0].long() * (probability > 0)
        probability = probability * (is_first(keys) & (keys > 0))
        probability, kept = (x[:, :most] for x in probability.sort(descending=True, stable=True))
        is_real = probability > 0
        inside, broken = gather(inside, kept) & is_real[..., None], gather(broken, kept) * is_real
        is_new = kept >= known
    return batch | {"inside": inside, "broken": broken}


def _remove_atoms(batch: Table, parents: Tensor, removed: Tensor) -> tuple[Tensor, Tensor]:
    """What each neighbour of a removed atom stays connected to, [batch, moves, neighbours, atoms],
    and the order of the bonds that are cut to free it."""
    atoms = torch.arange(parents.shape[2], device=parents.device)
    rest = (parents & (atoms != removed[..., None]))[:, :, None]
    neighbours = gather(batch["neighbours"], removed)
    seeds = rest & (atoms == (neighbours[..., None] - 1) // 3)  # Padding gives -1.

    near = ((batch["orders"] > 0) | (atoms == atoms[:, None])).float()
    reached = seeds.flatten(1, 2).float() @ near
    near, allowed, before = near.to(reached.dtype), rest.to(reached.dtype), None
    while before is None or not torch.equal(before, reached):
        for _ in range(_STEPS_BETWEEN_CHECKS):
            before = torch.minimum(reached.view(seeds.shape), allowed).flatten(1, 2)
            reached = before @ near
        reached = torch.minimum(reached.view(seeds.shape), allowed).flatten(1, 2)
    pieces = reached.view(seeds.shape) > 0
    cut = (pieces * gather(batch["orders"], removed)[:, :, None]).sum(-1, dtype=torch.uint8)
    return pieces, cut
