"""What can be scored: structures, formulas, ions and simulated spectra. A refusal is a miss."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from rdkit import Chem

from frigid.chemistry import molecules
from frigid.chemistry.mass import shifted
from frigid.elucidator import Elucidator
from frigid.errors import InputError
from frigid.evaluation import metrics
from frigid.evaluation.cases import Case, adduct_groups, groups
from frigid.execution.survey import with_coverage
from frigid.results import Result, Status
from frigid.search.options import Acquisition, Options
from frigid.spectra.spectrum import Spectrum, Unreadable, readable

T = TypeVar("T")

_NOISE_PPM = 2.0  # Libraries' precursors are mostly calculated, which would give the formula away.
_FORMULA_DEPTHS = 1, 5
_SURE = 0.9


@dataclass(frozen=True)
class Trial:
    model: Elucidator
    cases: list[Case]
    options: Options
    with_mces: bool
    progress: Callable[[Iterable[Any], int], Iterable[Any]]
    trained_on: Sequence[Chem.Mol] = ()

    def timed(self, answers: Iterable[T]) -> tuple[list[T], float]:
        start = time.perf_counter()
        return list(self.progress(answers, len(self.cases))), time.perf_counter() - start


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, bool | float]]
    refused: int
    seconds: float
    figures: dict[str, float] = field(default_factory=dict)  # of all the spectra together
    groups: dict[str, list[int]] = field(default_factory=dict)  # the rows of each


def structures(trial: Trial) -> Outcome:
    model, given = trial.model, (case.spectrum for case in trial.cases)
    spectra = with_coverage(given, model.pool.submit, model.info(), trial.options)
    results, seconds = trial.timed(model.generate_many(spectra, **asdict(trial.options)))
    rows = []
    for case, result in trial.progress(zip(trial.cases, results, strict=True), len(results)):
        similarity = 0.0
        if result.status in (Status.OK, Status.NO_CANDIDATES):
            used = readable(case.spectrum).replace(formula=result.formula, adduct=result.adduct)
            predicted, threshold = model.fingerprint(used), model.manifest.threshold
            similarity = metrics.fingerprint_similarity(predicted, threshold, case.truth)
        measured = metrics.measure(result, case.truth, trial.with_mces)
        rows.append(measured | {"Fingerprint Tanimoto": similarity})
    firsts = [
        (result.candidates[0].confidence, row["Top-1 accuracy"])
        for result, row in zip(results, rows, strict=True)
        if result.candidates and result.candidates[0].confidence is not None
    ]
    figures = (
        {"Calibration error": metrics.calibration_error(*np.array(firsts).T)} if firsts else {}
    )
    return Outcome(rows, _refused(results), seconds, figures, groups(trial.cases, trial.trained_on))


def formulas(trial: Trial) -> Outcome:
    """Score formula inference, with the formula withheld."""
    results, seconds = _inferred(trial, formula=None)
    rows: list[dict[str, bool | float]] = []
    for case, result in zip(trial.cases, results, strict=True):
        truth, ranked = str(molecules.formula_of(case.truth)), [f.formula for f in result.formulas]
        rows.append({f"Top-{k} formula": truth in ranked[:k] for k in _FORMULA_DEPTHS})
    return Outcome(rows, _refused(results), seconds)


def ions(trial: Trial) -> Outcome:
    """Score formula inference with only the polarity given, and not the formula or adduct."""
    if any(
        isinstance(case.spectrum, Spectrum) and not case.spectrum.adduct for case in trial.cases
    ):
        raise InputError("a spectrum states no adduct, which this task scores: add the known ones")
    results, seconds = _inferred(trial, formula=None, adduct=None)
    rows: list[dict[str, bool | float]] = []
    sure = []  # whether each first formula with a high probability is right
    for case, result in zip(trial.cases, results, strict=True):
        truth = str(molecules.formula_of(case.truth)), getattr(case.spectrum, "adduct", None)
        hits = [(f.formula, f.adduct) == truth for f in result.formulas]
        rows.append({f"Top-{k} formula and adduct": any(hits[:k]) for k in _FORMULA_DEPTHS})
        if hits and result.formulas[0].probability > _SURE:
            sure.append(hits[0])
    figures = {f"Share given more than {_SURE}": len(sure) / len(rows)}
    if sure:
        figures["Share of those that are wrong"] = 1 - fmean(sure)
    return Outcome(rows, _refused(results), seconds, figures, adduct_groups(trial.cases))


def _inferred(trial: Trial, **withheld: None) -> tuple[list[Result], float]:
    """The formulas of the cases' spectra, whose precursors get an instrument's error."""
    rng = np.random.default_rng(trial.options.seed)

    def blinded(spectrum: Spectrum | Unreadable) -> Spectrum | Unreadable:
        if isinstance(spectrum, Unreadable):
            return spectrum
        precursor = shifted(spectrum.precursor_mz, rng.normal(0, _NOISE_PPM))
        return spectrum.replace(precursor_mz=precursor, formula_choices=(), **withheld)

    spectra = (blinded(case.spectrum) for case in trial.cases)
    return trial.timed(trial.model.formula_many(spectra, **asdict(trial.options)))


def _refused(results: Iterable[Result]) -> int:
    return sum(result.status == Status.REFUSED for result in results)


def spectra(trial: Trial) -> Outcome:
    def cosine(case: Case) -> float | None:
        try:
            spectrum = readable(case.spectrum)
            simulation = trial.model.simulate(
                Chem.MolToSmiles(case.truth),
                adduct=spectrum.adduct or Acquisition.adduct,
                collision_energy=spectrum.collision_energy,
                instrument=spectrum.instrument,
            )
        except InputError:
            return None
        return metrics.binned_cosine(simulation, spectrum)

    trial.model.simulate("CCO")  # A bundle without a simulator stops the run.
    with ThreadPoolExecutor(trial.model.pool.capacity) as threads:
        cosines, seconds = trial.timed(threads.map(cosine, trial.cases))
    by_compound = defaultdict(list)
    for case, value in zip(trial.cases, cosines, strict=True):
        by_compound[molecules.skeleton_of(case.truth)].append(value or 0.0)
    rows = [{"Cosine, averaged per compound": fmean(values)} for values in by_compound.values()]
    return Outcome(rows, cosines.count(None), seconds)


TASKS = {task.__name__: task for task in (structures, formulas, ions, spectra)}
