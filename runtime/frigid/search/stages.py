"""Single stages of the method, as verbs of their own."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from frigid.arrays import Floats
from frigid.errors import InputError
from frigid.formats.structures import Listed
from frigid.formula.stated import make_query
from frigid.networks.requests import is_late, was_cut_short
from frigid.results import Result
from frigid.search.listed import group_by_formula
from frigid.search.model import Model
from frigid.search.options import MAX_TOP_K, Options
from frigid.search.proposers.library import consider
from frigid.search.ranking import findings
from frigid.search.state import Search
from frigid.search.summary import about_formulas, summarise
from frigid.spectra.spectrum import Spectrum


async def infer_formula(model: Model, spectrum: Spectrum, options: Options) -> Result:
    formulas = await model.formulas.infer(spectrum, options)
    return about_formulas(spectrum, formulas[: options.top_k], is_cut_short=await was_cut_short())


async def predict_fingerprint(model: Model, spectrum: Spectrum) -> Floats:
    best, *_ = await model.formulas.likely(spectrum, Options())
    model.formulas.require_searchable(best)
    return await model.mist.predict(make_query(spectrum, best, model.manifest.peaks).ion)


async def rank(
    model: Model, spectrum: Spectrum, options: Options, candidates: Sequence[Listed]
) -> Result:
    given = await group_by_formula(candidates)
    formulas = await model.formulas.among(spectrum, given.formulas, options)
    notes = given.left_out({formula.formula for formula in formulas})
    if not formulas:
        raise InputError("; ".join([*notes, "there is none left to rank"]))

    budget = replace(options.budget, listed=MAX_TOP_K, published=False)
    rng, searches = np.random.default_rng(options.seed), list[Search]()
    for formula in formulas:
        if searches and await is_late():
            break
        with ExitStack() as scope:
            search = await Search.begin(model, spectrum, formula, budget, rng, scope)
            search.is_open = False
            await consider(search, given.isomers[formula.formula])
        searches.append(search)
    found = await findings(formulas, searches, options.top_k, is_final=True)
    return summarise(spectrum, replace(found, note="; ".join(notes)), options.top_k)
