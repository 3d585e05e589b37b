"""Score the answers to spectra whose SMILES are known, by MassSpecGym's de novo metrics."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from rdkit import Chem

from frigid import evaluation
from frigid.batches import in_order
from frigid.chemistry.molecules import inchikey, parse_smiles, skeleton
from frigid.cli import common
from frigid.elucidator import Elucidator
from frigid.errors import InputError
from frigid.formats import read_records
from frigid.options import Acquisition
from frigid.result import Status
from frigid.spectrum import Spectrum, Unreadable, readable

Spectra = list[Spectrum | Unreadable]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--fold", help="score only the records of this fold, such as test")
    parser.add_argument("--mces", action="store_true", help="add myopic MCES, which is slow")
    parser.add_argument(
        "--simulator", action="store_true", help="score the simulated spectra of the SMILES instead"
    )
    common.add_search_arguments(parser)
    common.add_model_arguments(parser)


def run(options: Namespace) -> None:
    if options.mces and not find_spec("myopic_mces"):
        raise InputError("--mces needs another package: pip install myopic-mces")
    spectra, truths = _read(options.file, options.fold)
    with common.open_model(options) as model:
        (_score_simulator if options.simulator else _score_answers)(model, spectra, truths, options)


def _score_simulator(
    model: Elucidator, spectra: Spectra, truths: list[Chem.Mol], _: Namespace
) -> None:
    def cosine(pair: tuple[Spectrum | Unreadable, Chem.Mol]) -> float | None:
        try:
            spectrum = readable(pair[0])
            simulation = model.simulate(
                Chem.MolToSmiles(pair[1]),
                adduct=spectrum.adduct or Acquisition.adduct,
                collision_energy=spectrum.collision_energy,
                instrument=spectrum.instrument,
            )
        except InputError:
            return None
        return evaluation.binned_cosine(simulation, spectrum)

    model.simulate("CCO")  # A bundle without a simulator stops the run.
    start = time.perf_counter()
    found = in_order(cosine, zip(spectra, truths, strict=True), model.threads)
    cosines = list(common.progress(found, len(spectra)))
    seconds = time.perf_counter() - start
    by_compound = defaultdict(list)
    for truth, value in zip(truths, cosines, strict=True):
        by_compound[skeleton(inchikey(truth))].append(value or 0.0)
    mean = evaluation.estimate([fmean(values) for values in by_compound.values()])
    print(f"{len(spectra)} spectra of {len(by_compound)} compounds, {cosines.count(None)} refused")
    print(f"{'Mean cosine (95 % interval)':35}{mean}")
    print(f"{'Seconds per spectrum':35}{seconds / len(spectra):.4f}")


def _score_answers(
    model: Elucidator, spectra: Spectra, truths: list[Chem.Mol], options: Namespace
) -> None:
    rows = []
    start = time.perf_counter()
    answers = model.generate_many(
        spectra, preset=options.preset, top_k=max(evaluation.DEPTHS), seed=options.seed
    )
    results = list(common.progress(answers, len(spectra)))
    seconds = time.perf_counter() - start
    scored = zip(spectra, results, truths, strict=True)
    for spectrum, result, truth in common.progress(scored, len(spectra)):
        similarity = 0.0
        if result.status in (Status.OK, Status.NO_CANDIDATES):
            predicted, threshold = model.fingerprint(spectrum), model.manifest.threshold
            similarity = evaluation.fingerprint_similarity(predicted, threshold, truth)
        metrics = evaluation.measure(result, truth, options.mces)
        rows.append(metrics | {"Fingerprint Tanimoto": similarity})
    refused = sum(result.status == Status.REFUSED for result in results)
    print(f"{len(rows)} spectra, {refused} refused; preset {options.preset}; 95 % intervals")
    for name, value in evaluation.summarise(rows).items():
        print(f"{name:35}{value}")
    print(f"{'Seconds per spectrum':35}{seconds / len(rows):.2f}")


def _read(path: Path, fold: str | None) -> tuple[Spectra, list[Chem.Mol]]:
    """The answers are kept apart from the spectra, which are all that the model sees."""
    spectra, truths = [], []
    for record in read_records(path):
        if fold and (record.get("fold") or "").lower() != fold.lower():
            continue
        if (truth := parse_smiles(record.get("smiles") or "")) is None:
            print(f"Left out the record at line {record.line}: no readable SMILES", file=sys.stderr)
            continue
        spectra.append(record.spectrum())
        truths.append(truth)
    if not spectra:
        where = f" in the fold {fold!r}" if fold else ""
        raise InputError(f"{path} has no record with a SMILES{where}: add the known structures")
    return spectra, truths
