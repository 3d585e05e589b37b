"""Running ICEBERG on many molecules and energies at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from frigid.arrays import Floats, sigmoid
from frigid.backends import Graph
from frigid.iceberg.fragments import Fragments, Growth
from frigid.iceberg.inputs import Condition, generator_inputs, intensity_inputs, stack
from frigid.iceberg.ions import Ions
from frigid.iceberg.molecule import MoleculeGraph
from frigid.iceberg.settings import DEPTH, IcebergSettings

Job = tuple[MoleculeGraph, Condition]
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Prediction:
    fragments: Fragments
    ions: Ions
    intensity: Floats  # [ions], on the square-root scale


@dataclass(frozen=True)
class Iceberg:
    generator: Graph
    intensity: Graph
    settings: IcebergSettings
    jobs_per_run: int
    map: Map = map  # shares the runs among workers

    def predict(self, jobs: Sequence[Job]) -> list[Prediction]:
        size = self.jobs_per_run
        parts = self.map(self._predict, [jobs[i : i + size] for i in range(0, len(jobs), size)])
        return [prediction for part in parts for prediction in part]

    def _predict(self, jobs: Sequence[Job]) -> list[Prediction]:
        settings = self.settings
        grown = list(zip(jobs, grow(self.generator, jobs, settings), strict=True))
        outputs = self.intensity.run(
            stack([intensity_inputs(m, growth.fragments, c, settings) for (m, c), growth in grown])
        )
        predictions = []
        for i, ((molecule, condition), growth) in enumerate(grown):
            ions = Ions.of(molecule, growth.fragments, condition.adduct, settings)
            intensity = ions.intensities(outputs["values"][i], outputs["attention"][i], settings)
            predictions.append(Prediction(growth.fragments, ions, intensity))
        return predictions


def grow(generator: Graph, jobs: Sequence[Job], settings: IcebergSettings) -> list[Growth]:
    growths = [Growth(molecule, settings.max_fragments) for molecule, _ in jobs]
    for _ in range(DEPTH):
        inputs = [
            generator_inputs(molecule, growth.frontier, condition, settings)
            for (molecule, condition), growth in zip(jobs, growths, strict=True)
        ]
        for growth, logits in zip(growths, generator.run(stack(inputs))["logits"], strict=True):
            growth.advance(sigmoid(logits))
    return growths
