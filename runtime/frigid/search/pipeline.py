"""The method, from a spectrum to ranked structures."""

from contextlib import ExitStack

import numpy as np

from frigid.networks.requests import Progress, is_followed, is_late
from frigid.results import FormulaCandidate, Result
from frigid.search.known_formulas import likely_formulas
from frigid.search.model import Model
from frigid.search.options import Options
from frigid.search.proposers import (
    derivatives,
    diffusion,
    edits,
    library,
    published,
    remasking,
    repair,
)
from frigid.search.ranking import findings
from frigid.search.simulating import simulate_best
from frigid.search.state import Search
from frigid.search.stopping import is_settled
from frigid.search.summary import summarise
from frigid.search.uncovered import answer_by_formula, answer_by_reference
from frigid.spectra.spectrum import Spectrum

KNOWN = library.propose, derivatives.propose_products, derivatives.propose_relatives
FIRST = diffusion.propose, *KNOWN, repair.propose, simulate_best
EACH_ROUND = remasking.propose, edits.propose, simulate_best

PUBLISHED_FIRST = published.sample, *KNOWN
PUBLISHED_EACH_ROUND = (published.remask,)


async def elucidate(model: Model, spectrum: Spectrum, options: Options) -> Result:
    if matched := answer_by_reference(model, spectrum, options):
        return matched
    formulas = await likely_formulas(model, spectrum, options)
    if model.formulas.why_not_searchable(formulas[0]):
        return await answer_by_formula(model, spectrum, formulas, options)
    with ExitStack() as scope:
        searches = await search_formulas(model, spectrum, formulas, options, scope)
        found = await findings(formulas, searches, options.top_k, is_final=True)
    return summarise(spectrum, found, options.top_k)


async def search_formulas(
    model: Model,
    spectrum: Spectrum,
    formulas: list[FormulaCandidate],
    options: Options,
    scope: ExitStack,
) -> list[Search]:
    """One search for each formula that is worth a share of the budget."""
    budget, rng, searches = options.budget, np.random.default_rng(options.seed), []
    for formula, share in model.formulas.to_search(formulas[:1] if budget.published else formulas):
        search = await Search.begin(model, spectrum, formula, budget.scaled(share), rng, scope)
        search.known = model.known(options)
        for stage in PUBLISHED_FIRST if budget.published else FIRST:
            await stage(search)
        searches.append(search)

    for _ in range(budget.rounds):
        unsettled = [search for search in searches if not is_settled(search)]
        if not unsettled or await is_late():
            break
        if await is_followed():
            found = await findings(formulas, searches, options.top_k, is_final=False)
            await Progress(summarise(spectrum, found, options.top_k))
        for search in unsettled:
            await refine(search)
    return searches


async def refine(search: Search) -> None:
    """One round."""
    leader = search.ranking[:1]
    for stage in PUBLISHED_EACH_ROUND if search.budget.published else EACH_ROUND:
        await stage(search)
    if search.ranking[:1] == leader:
        search.rounds_without_new_leader += 1
    else:
        search.rounds_without_new_leader = 0
