"""Inputs to the graphs that are like those of real use, to set the int8 scales by."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import cycle

import numpy as np
from rdkit import Chem

from frigid import bundle
from frigid.arrays import Array
from frigid.backends import Graph
from frigid.backends.interface import Store, Table
from frigid.backends.limits import BatchLimits
from frigid.backends.tables import HostTable, on_host
from frigid.bundle.settings import PeakSettings
from frigid.chemistry import molecules
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.networks.batching import BatchedGraph, Threads
from frigid.networks.denoiser import network as host
from frigid.networks.denoiser.vocabulary import MASK
from frigid.networks.iceberg.inputs import Condition
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.mist.inputs import Ion
from frigid.networks.mist.peaks import AssignedPeaks
from frigid.networks.requests import run_alone
from frigid_export.graphs import Conditioning, Step, denoiser_settings, step_graph
from frigid_training.networks.as_graph import TorchGraph
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.iceberg import Iceberg

Inputs = dict[str, Array]

_MOLECULES = (
    "CC(=O)Nc1ccc(O)cc1",
    "Cn1c(=O)c2c(ncn2C)n(C)c1=O",
    "CCNc1nc(Cl)nc(NC(C)C)n1",
    "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1",
    "CCOP(=S)(OCC)Oc1ccc([N+](=O)[O-])cc1",
    "CNCCC(Oc1ccc(C(F)(F)F)cc1)c1ccccc1",
    "CC12CCC3C(CCC4=CC(=O)CCC34C)C1CCC2O",
    "CCCCCCCCC=CCCCCCCCC(=O)OCC(O)COP(=O)(O)OCCN",
    "CC1OC(OCC2OC(Oc3c(-c4ccc(O)c(O)c4)oc4cc(O)cc(O)c4c3=O)C(O)C(O)C2O)C(O)C(O)C1O",
)
_MASKINGS = 4  # of each kind, for each molecule
_ONE_RUN = BatchLimits(1, 2 * _MASKINGS, sys.maxsize, 1, 1, 1, is_gpu=False)
_ENERGIES = 10.0, 35.0, 90.0, None


def step_inputs(denoiser: Denoiser) -> Iterator[Inputs]:
    config, vocabulary, rng = denoiser.config, denoiser.vocabulary, np.random.default_rng(0)
    settings = denoiser_settings(denoiser)
    conditioner = TorchGraph(Conditioning(denoiser), ("context",))
    step = _Recorded(TorchGraph(Step(denoiser), step_graph(denoiser).outputs))
    hosted = host.Denoiser(conditioner, step, settings, HostTable, _ONE_RUN, Threads())
    for smiles in _MOLECULES:
        molecule = Chem.MolFromSmiles(smiles)
        clean = np.array(vocabulary.encode(vocabulary.pieces(smiles)[: config.max_length - 2]))
        # Masks from some position on, then masks at random.
        share, length = rng.random((2, _MASKINGS, 1)), len(clean) - 2
        masked = [np.linspace(1, 0, length) <= share[0], rng.random((_MASKINGS, length)) < share[1]]
        ids = np.where(np.pad(np.concatenate(masked), ((0, 0), (1, 1))), MASK, clean)

        noise = rng.random(molecules.FINGERPRINT_BITS)
        fingerprint = noise ** np.where(molecules.fingerprint(molecule), 0.5, 300)
        with ExitStack() as scope:
            formula = molecules.formula_of(molecule)
            ion = _invented_ion(formula, settings.peaks, rng) if settings.peaks else None
            context = run_alone(hosted.condition(formula, fingerprint, scope, ion))
            run_alone(hosted.predict(context, ids, ids == MASK))
            yield step.seen.pop()  # Its tables hold this molecule's context only until the next.


def _invented_ion(formula: Formula, settings: PeakSettings, rng: np.random.Generator) -> Ion:
    counts, peaks = formula.counts(settings.elements), settings.max_fragments // 2
    parts = rng.binomial(counts, rng.random((peaks, 1)))
    fragments = AssignedPeaks(parts, np.zeros(peaks, int), np.geomspace(1, 0.05, peaks))
    return Ion(counts, parse_adduct(settings.adducts[0]), fragments)


@dataclass(frozen=True)
class _Recorded:
    graph: Graph
    seen: list[Inputs] = field(default_factory=list)

    def run(self, inputs: Mapping[str, Array | Table], store: Store | None = None) -> Inputs:
        self.seen.append(on_host(inputs))
        return self.graph.run(inputs, store)


def iceberg_inputs(iceberg: Iceberg) -> dict[str, list[Inputs]]:
    """By graph: what it is given while the molecules are simulated."""
    hosted, settings = iceberg.hosted(), iceberg.config.settings
    generator, intensity = _Recorded(hosted.generator.graph), _Recorded(hosted.intensity.graph)
    hosted = replace(
        hosted, generator=BatchedGraph(generator, 1), intensity=BatchedGraph(intensity, 1)
    )
    conditions = map(
        Condition,
        cycle(map(parse_adduct, settings.adducts)),
        cycle(_ENERGIES),
        cycle(settings.instruments),
    )
    for smiles, condition in zip(_MOLECULES, conditions, strict=False):
        with suppress(InputError):  # The pair may not know one of its elements.
            graph = MoleculeGraph.of(Chem.MolFromSmiles(smiles), settings.elements)
            run_alone(hosted.predict([(graph, condition)]))
    return {bundle.GENERATOR: generator.seen, bundle.INTENSITY: intensity.seen}
