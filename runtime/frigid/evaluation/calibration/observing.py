"""Searching spectra whose structures are known, and keeping what the ranker is fitted on."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from rdkit import Chem

from frigid.chemistry import molecules
from frigid.chemistry.mass import shifted
from frigid.errors import InputError
from frigid.evaluation.tasks import Trial
from frigid.execution.calls import Controls, in_order
from frigid.formats.structures import Listed
from frigid.interface import MANY
from frigid.results import FormulaCandidate
from frigid.scoring.features import Features
from frigid.scoring.known import Hits
from frigid.search import known_formulas, pipeline
from frigid.search.known_formulas import FormulaEvidence
from frigid.search.model import Model
from frigid.search.options import Options
from frigid.search.proposers.library import consider
from frigid.search.readings import fit_features
from frigid.spectra.spectrum import Spectrum, readable

_DECOY_EVERY = 6
_MOST_UNDER_PRESET = 400  # spectra. Any others are searched under `fast` alone.
_PRECURSOR_ERROR = 2.0  # ppm. Libraries' precursors are mostly calculated.


@dataclass(frozen=True)
class Observed:
    """One de novo search, and what the libraries and parents then added. Keys are SMILES."""

    compound: str  # the truth's SMILES; empty for a decoy
    candidates: dict[str, Features]
    about_search: Features
    truths: set[str]  # the truth's forms among `candidates` and `added`
    cosines: dict[str, float] = field(default_factory=dict)  # of those that were simulated
    added: dict[str, Features] = field(default_factory=dict)  # every hit, and the truth
    hits: list[Hits] = field(default_factory=list)
    formulas: FormulaEvidence | None = None  # with the formula and the adduct withheld
    readings: dict[FormulaCandidate, Features] = field(default_factory=dict)  # searched likewise
    ion: tuple[str, str] = ("", "")  # its formula and adduct

    @property
    def is_found(self) -> bool:
        return not self.truths.isdisjoint(self.candidates)

    def is_among(self, hits: Hits) -> bool:
        return not self.truths.isdisjoint(hits.members)


def observe(trial: Trial) -> list[Observed]:
    """Some spectra are searched under the preset and some under `fast`, or few under both."""
    count, fast = len(trial.cases), Options(preset="fast", seed=trial.options.seed)
    fast = replace(fast, parents=trial.options.parents)
    under_preset = np.random.default_rng(trial.options.seed).permutation(count) < _MOST_UNDER_PRESET
    searches = []
    for i, spectrum, truth in _queries(trial):
        budgets = [trial.options] if under_preset[i] else []
        if not budgets or (count <= _MOST_UNDER_PRESET and trial.options.budget != fast.budget):
            budgets.append(fast)
        searches += [partial(_observe, spectrum=spectrum, truth=truth, options=o) for o in budgets]
    pool = trial.model.pool
    submit = partial(pool.submit, controls=Controls(lane=MANY))
    found = in_order(submit, searches, 3 * pool.capacity)
    return [one for one in trial.progress(found, len(searches)) if one]


def _queries(trial: Trial) -> Iterator[tuple[int, Spectrum, str]]:
    """With the true formula. A few decoys, of noise or with a wrong formula, have no answer."""
    rng = np.random.default_rng(trial.options.seed)
    for i, case in enumerate(trial.cases):
        with suppress(InputError):
            formula, spectrum = str(molecules.formula_of(case.truth)), readable(case.spectrum)
            measured = shifted(spectrum.precursor_mz, rng.normal(0, _PRECURSOR_ERROR))
            spectrum = spectrum.replace(formula=formula, precursor_mz=measured)
            yield i, spectrum, Chem.MolToSmiles(case.truth)
            if i % _DECOY_EVERY == 0:
                noise = rng.uniform(0.1, 1, len(spectrum.mz)) * spectrum.precursor_mz
                yield i, spectrum.replace(mz=noise), ""
            elif i % _DECOY_EVERY == 1:
                rivals = [f for f in trial.model.formula(spectrum).formulas if f.formula != formula]
                for rival in rivals[-1:]:
                    yield i, spectrum.replace(formula=rival.formula, adduct=rival.adduct), ""


async def _observe(
    model: Model, spectrum: Spectrum, truth: str, options: Options
) -> Observed | None:
    de_novo = replace(options, de_novo=True, parents=None)
    with suppress(InputError), ExitStack() as scope:
        (stated,) = await model.formulas.likely(spectrum, options)
        model.formulas.require_searchable(stated)
        (search,) = await pipeline.search_formulas(model, spectrum, [stated], de_novo, scope)
        if not (candidates := {p.smiles: dict(p.features) for p in search.pool}):
            return None
        search.known = model.known(options)
        for stage in pipeline.KNOWN:
            await stage(search)
        hits = list(search.hits)
        if truth:
            await consider(search, [Listed(truth)])
        key = truth and molecules.skeleton_of(molecules.require_smiles(truth))
        observed = Observed(
            truth,
            candidates,
            search.features,
            {p.smiles for p in search.pool if key and molecules.skeleton_of(p.molecule) == key},
            {p.smiles: p.evidence.cosine() for p in search.pool if p.evidence},
            {s: search.pool.by_smiles[s].features for found in search.hits for s in found.members},
            hits,
            ion=(stated.formula, stated.adduct),
        )
        return (
            await _with_formula_withheld(observed, model, spectrum, options) if truth else observed
        )
    return None


async def _with_formula_withheld(
    observed: Observed, model: Model, spectrum: Spectrum, options: Options
) -> Observed:
    """Add what the libraries, and a brief search of each, say of the inferred formulas."""
    withheld, known = spectrum.replace(formula=None, adduct=None), model.known(options)
    brief = Options(preset="fast", seed=options.seed, de_novo=True)
    with suppress(InputError), ExitStack() as scope:
        if known.libraries or known.parents:
            evidence = await known_formulas.gather(model, withheld, options, known)
            observed = replace(observed, formulas=evidence)
        formulas = await model.formulas.infer(withheld, brief)
        model.formulas.require_searchable(formulas[0])
        rivals = [(f.formula, f.adduct) for f, _ in model.formulas.to_search(formulas)]
        if len(rivals) > 1 and observed.ion in rivals:
            searches = await pipeline.search_formulas(model, withheld, formulas, brief, scope)
            readings = {s.hypothesis: fit_features(s) for s in searches if s.pool}
            observed = replace(observed, readings=readings)
    return observed
