"""Batches for an intensity model that reads each molecule once, from tables on the device.

A table's rows have a graph, a condition, fragments, the peaks `mz` and `intensity`, and a `weight`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch

from frigid.arrays import Array, Floats
from frigid.bundle.settings import IcebergSettings
from frigid.networks.batching import stack
from frigid.networks.iceberg.inputs import condition_inputs, instrument_index
from frigid_training.data.fragmentation import Specimen
from frigid_training.data.growth import graph_arrays, grow, network_inputs, padded_size
from frigid_training.data.ion_tables import IonRules
from frigid_training.data.tables import Table, draw_evenly, draw_rows, joined, on_device, take
from frigid_training.networks.iceberg import Iceberg
from frigid_training.recipe import IcebergRecipe


def grown_at_once(device: torch.device) -> int:
    return 2048 if device.type == "cuda" else 32


def measurements(
    specimens: Sequence[Specimen], merged_share: float, settings: IcebergSettings
) -> dict[str, Array]:
    """Each one's `specimen`, condition, peaks and `weight`. Every compound weighs as much."""
    rows = []
    for index, specimen in enumerate(specimens):
        count = len(specimen.measurements)
        weights = np.full(count, (1 - merged_share) / count)
        weights[-specimen.merged :] += merged_share / specimen.merged
        for measured, weight in zip(specimen.measurements, weights, strict=True):
            peaks = {"mz": measured.mz, "intensity": measured.intensity.astype(np.float32)}
            about = {"specimen": np.array(index), "weight": np.array(weight)}
            rows.append(condition_inputs(measured.condition, settings) | peaks | about)
    return stack(rows)


def measured_tables(
    iceberg: Iceberg, specimens: Sequence[Specimen], merged_share: float
) -> list[Table]:
    """A table for each size of molecule. `iceberg` is on the training device."""
    settings, tables = iceberg.config.settings, []
    for _, group in groupby(specimens, lambda specimen: padded_size(len(specimen.molecule))):
        alike = list(group)
        graphs = on_device(graph_arrays([specimen.molecule for specimen in alike], settings))
        table = on_device(measurements(alike, merged_share, settings))
        table |= take(graphs, table.pop("specimen"))
        size = grown_at_once(table["weight"].device)
        parts = (take(table, slice(i, i + size)) for i in range(0, len(table["weight"]), size))
        tables.append(joined([grow(iceberg, part) for part in parts]))
    return tables


def intensity_batch(rows: Table, rules: IonRules) -> Table:
    bins = rules.bins(rows)
    heights = torch.nn.functional.normalize(rows["intensity"].float())
    target = bins.heights_of(rows["mz"], heights)
    return network_inputs(rows) | {"bins": bins.of_ion, "target": target}


@dataclass(frozen=True)
class IntensityBatches:
    recipe: IcebergRecipe
    rules: IonRules
    measured: Sequence[Table]
    simulated: Sequence[Table] = ()
    simulated_share: float = 0.0

    @cached_property
    def _shares(self) -> Floats:
        kinds = (self.measured, 1 - self.simulated_share), (self.simulated, self.simulated_share)
        parts = []
        for tables, share in kinds:
            weights = np.array([table["weight"].sum().item() for table in tables])
            parts.append(share * weights / weights.sum())
        return np.concatenate(parts)

    def __call__(self, rng: np.random.Generator) -> list[Table]:
        tables = [*self.measured, *self.simulated]
        chosen = draw_evenly(self._shares, self.recipe.batches_per_step, rng)
        return [self._batch(tables[i]) for i in chosen]

    def _batch(self, table: Table) -> Table:
        rows = take(table, draw_rows(table["weight"], self.recipe.batch))
        is_unknown = torch.rand_like(rows["energy"]) < self.recipe.instrument_dropout
        rows["instrument"].masked_fill_(is_unknown, instrument_index(None, self.rules.settings))
        return intensity_batch(rows, self.rules)
