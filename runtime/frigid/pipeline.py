"""The method, from a spectrum to ranked structures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frigid import hypotheses
from frigid.arrays import Floats
from frigid.formats.structures import Listed
from frigid.model import Model
from frigid.options import MAX_TOP_K, Options
from frigid.query import make_query, require_accurate_masses
from frigid.reporting import about_formulas, report
from frigid.result import FormulaCandidate, Result
from frigid.search.published import PublishedSearch
from frigid.search.stages import Search
from frigid.spectrum import Spectrum
from frigid.watch import Watch


def elucidate(model: Model, watch: Watch, spectrum: Spectrum, options: Options) -> Result:
    formulas = hypotheses.likely(model, spectrum, options)
    searches = search_for(model, watch, spectrum, formulas, options)
    return report(spectrum, formulas, searches, options.top_k)


def search_for(
    model: Model,
    watch: Watch,
    spectrum: Spectrum,
    formulas: list[FormulaCandidate],
    options: Options,
) -> list[Search]:
    kind = PublishedSearch if options.budget.published else Search
    rng, searches = np.random.default_rng(options.seed), []
    for formula, budget in hypotheses.share(options.budget, formulas, model):
        search = kind(model, spectrum, formula, budget, rng, watch)
        search.sample()
        if model.library:
            search.consider(model.library.isomers(search.formula))
        search.repair()
        search.simulate()
        searches.append(search)

    for _ in range(options.budget.rounds):
        if watch.is_late():
            break
        if watch.progress:
            watch.progress(report(spectrum, formulas, searches, options.top_k, is_final=False))
        for search in searches:
            search.edit(meanwhile=search.remask)
            search.simulate()
    return searches


def rank(
    model: Model, watch: Watch, spectrum: Spectrum, candidates: Sequence[Listed], options: Options
) -> Result:
    isomers, note = hypotheses.of_candidates(model, spectrum, candidates, options)
    budget = replace(options.budget, listed=MAX_TOP_K, published=False)
    rng, searches = np.random.default_rng(options.seed), []
    for formula, listings in isomers.items():
        search = Search(model, spectrum, formula, budget, rng, watch, is_open=False)
        search.consider(listings)
        searches.append(search)
    result = report(spectrum, list(isomers), searches, options.top_k)
    return replace(result, message="; ".join(filter(None, (result.message, note))))


def infer_formula(model: Model, _: Watch, spectrum: Spectrum, options: Options) -> Result:
    require_accurate_masses(spectrum)
    return about_formulas(spectrum, model.formulas.infer(spectrum, options)[: options.top_k])


def predict_fingerprint(model: Model, _: Watch, spectrum: Spectrum) -> Floats:
    best = hypotheses.likely(model, spectrum, Options())[0]
    return model.mist.predict(make_query(spectrum, best, model.manifest.peaks).ion)
