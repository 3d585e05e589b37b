"""Score the answers to spectra whose SMILES are known, by MassSpecGym's de novo metrics."""

import sys
import time
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from rdkit import Chem

from frigid import evaluation
from frigid.chemistry.molecules import parse_smiles
from frigid.cli import common
from frigid.errors import InputError
from frigid.formats import read_records
from frigid.result import Status
from frigid.spectrum import Spectrum, Unreadable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--fold", help="score only the records of this fold, such as test")
    parser.add_argument("--mces", action="store_true", help="add myopic MCES, which is slow")
    common.add_search_arguments(parser)
    common.add_model_arguments(parser)


def run(options: Namespace) -> None:
    if options.mces and not find_spec("myopic_mces"):
        raise InputError("--mces needs another package: pip install myopic-mces")
    spectra, truths = _read(options.file, options.fold)
    rows = []
    with common.open_model(options) as model:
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


def _read(path: Path, fold: str | None) -> tuple[list[Spectrum | Unreadable], list[Chem.Mol]]:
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
