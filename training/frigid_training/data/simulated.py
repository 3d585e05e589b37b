"""Spectra that ICEBERG simulates for listed structures, for all three networks to learn from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import torch
from joblib import Parallel, delayed
from rdkit import Chem
from torch import Tensor
from tqdm import tqdm

from frigid.arrays import Array, Ints
from frigid.bundle.settings import IcebergSettings, PeakSettings
from frigid.errors import InputError
from frigid.networks.batching import in_batches
from frigid.networks.iceberg.molecule import MoleculeGraph
from frigid.networks.iceberg.settings import UNKNOWN_ENERGY
from frigid_training.data.augmentation import SimulatedSpectra
from frigid_training.data.corpus import Corpus
from frigid_training.data.growth import graph_arrays, grow, network_inputs, padded_size
from frigid_training.data.intensity_batches import grown_at_once
from frigid_training.data.ion_tables import IonRules
from frigid_training.data.tables import Table, draw_rows, joined, on_device, take
from frigid_training.losses import bin_heights
from frigid_training.networks.iceberg import Iceberg
from frigid_training.precision import mixed_precision
from frigid_training.recipe import MistRecipe

_MERGED_SHARE = 0.6
_MOST_PEAKS = 100
_ACIDIC = Chem.MolFromSmarts("[#7,#8,#16;!H0]")


@dataclass(frozen=True)
class Simulated:
    corpus: Corpus  # the molecules that were simulated
    spectra: SimulatedSpectra  # as MIST reads them
    tables: list[Table]  # one spectrum of each, as an intensity model learns from it


def simulate_structures(
    corpus: Corpus, simulators: Sequence[Iceberg], measured: Table, recipe: MistRecipe, seed: int
) -> Simulated:
    """Spectra under the conditions of `measured` ones. The simulators take turns.

    Structures are drawn by their weight, and without regard to any held-out formula.
    """
    assert recipe.pretraining
    torch.manual_seed(seed)
    rules, versions = IonRules.of(simulators[0].config.settings), recipe.pretraining.versions
    weight = corpus.table["weight"]
    drawn = (torch.empty_like(weight).exponential_() / weight).argsort()
    shuffled = drawn[: recipe.pretraining.structures]
    shuffled = shuffled[torch.randperm(len(shuffled), device=weight.device)]

    turns, rows, spectra, tables = cycle(simulators), [], [], []
    for graphs in _graphs(corpus, shuffled, rules.settings):
        rows.append(graphs.pop("row"))
        for version in range(versions):
            batch = graphs | _conditions(graphs, measured, rules)
            table, read = _simulate(next(turns), batch, rules, recipe.network.peaks)
            spectra.append(read | {"place": rows[-1] * versions + version})
        tables.append(table | {"weight": weight[rows[-1]]})
    if not rows:
        raise InputError("no structure can be simulated: check the lists and the recipe's elements")
    everything = joined(spectra)
    ordered = take(everything, everything.pop("place").argsort())
    kept = corpus.only(torch.cat(rows).sort().values)
    return Simulated(kept, SimulatedSpectra(ordered, versions, recipe), tables)


def _graphs(corpus: Corpus, rows: Tensor, settings: IcebergSettings) -> Iterator[Table]:
    """Batches of molecules of like size. Worker processes describe them while the GPU works."""
    tokens, indices = corpus.table["tokens"].cpu().numpy(), rows.cpu().numpy()
    is_heavy = np.array(corpus.vocabulary.elements) != "H"
    atoms = corpus.table["formula"].cpu().numpy()[indices] @ is_heavy
    sizes = np.array([padded_size(count) for count in range(atoms.max() + 1)])[atoms]
    chunks = [
        np.array(chunk)
        for size in np.unique(sizes)
        for chunk in in_batches(indices[sizes == size].tolist(), grown_at_once(rows.device))
    ]
    texts = corpus.vocabulary.texts
    jobs = (delayed(_describe)(chunk, tokens[chunk], texts, settings) for chunk in chunks)
    workers = Parallel(torch.get_num_threads() if rows.is_cuda else 1, return_as="generator")
    for arrays in tqdm(workers(jobs), "Simulating spectra", len(chunks)):
        if arrays:
            yield on_device(arrays)


def _describe(
    rows: Ints, tokens: Ints, texts: Sequence[str], settings: IcebergSettings
) -> dict[str, Array]:
    """The graphs of those molecules that ICEBERG can simulate, and which ions they can form."""
    graphs, kept = [], []
    for row, ids in zip(rows.tolist(), tokens.tolist(), strict=True):
        molecule = Chem.MolFromSmiles("".join([texts[i] for i in ids]))
        with suppress(InputError):
            graphs.append(MoleculeGraph.of(molecule, settings.elements))
            kept.append((row, Chem.GetFormalCharge(molecule), molecule.HasSubstructMatch(_ACIDIC)))
    if not graphs:
        return {}
    row, charge, acidic = np.array(kept).T
    about = {"row": row.copy(), "is_cation": charge > 0, "is_acidic": acidic > 0}
    return graph_arrays(graphs, settings) | about


def _conditions(graphs: Table, measured: Table, rules: IonRules) -> Table:
    """Those of measured spectra, each with an adduct that the molecule can form."""
    rows = draw_rows(measured["weight"], len(graphs["is_cation"]))
    adduct, energy, names = (
        measured["adduct"][rows],
        measured["energy"][rows],
        rules.settings.adducts,
    )
    drawn = take(rules.adducts, adduct)
    lacks_proton = (drawn["charge"] < 0) & ~graphs["is_acidic"]
    adduct[drawn["is_cation"] | lacks_proton] = names.index("[M+H]+")
    if "[M]+" in names:
        adduct[graphs["is_cation"]] = names.index("[M]+")
    energy[torch.rand_like(energy) < _MERGED_SHARE] = UNKNOWN_ENERGY
    return {"adduct": adduct, "energy": energy, "instrument": measured["instrument"][rows]}


@torch.no_grad()
def _simulate(
    iceberg: Iceberg, batch: Table, rules: IonRules, peaks: PeakSettings
) -> tuple[Table, Table]:
    """The batch with its fragments and peaks, and those peaks as MIST reads them."""
    batch = grow(iceberg, batch)
    bins = rules.bins(batch)
    with mixed_precision(bins.mz.device):
        values, attention = iceberg.intensity(**network_inputs(batch))
    heights = bin_heights(values, attention, bins.of_ion, bins.mz.shape[1])
    heights, chosen = heights.topk(min(_MOST_PEAKS, heights.shape[1]))
    mz = torch.where(heights > 0, bins.mz.gather(1, chosen), 0)
    table = batch | {"mz": mz.float(), "intensity": heights}
    return table, rules.as_read(batch["adduct"], bins, chosen, heights, peaks)
