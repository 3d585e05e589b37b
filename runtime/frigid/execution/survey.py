"""Giving a file's spectra what a sample of them says about the lists of known compounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from frigid.errors import InputError
from frigid.execution.calls import Controls, Pending, in_order
from frigid.execution.jobs import Work
from frigid.formula.run import Query
from frigid.results import Info
from frigid.search.coverage import Vote, coverage_odds, vote
from frigid.search.options import Options
from frigid.spectra.context import context_of, in_context
from frigid.spectra.spectrum import Spectrum

Submit = Callable[[Work[list[Vote]], Controls], Pending[list[Vote]]]

FEWEST_SPECTRA = 30  # in a file, for it to be surveyed
_READ_AHEAD = 5000
_MOST_TRIED, _MOST_VOTERS = 400, 60
_IN_FLIGHT = 16


def with_coverage(
    queries: Iterable[Query], submit: Submit, info: Info, options: Options
) -> Iterator[Query]:
    """The queries of one file in their order. The same queries always get the same estimate."""
    has_lists = options.parents or (info.library and not options.de_novo)
    if not (has_lists and info.is_calibrated) or options.budget.published:
        yield from queries
        return
    rest, first = iter(queries), list[Query]()
    try:
        first.extend(islice(rest, _READ_AHEAD))
    except InputError:  # The file breaks off. What came before is still answered.
        yield from first
        raise
    spectra = [query for query in first if isinstance(query, Spectrum)]
    odds = _survey(spectra, submit, options) if len(spectra) >= FEWEST_SPECTRA else {}
    for query in chain(first, rest):
        if odds and isinstance(query, Spectrum):
            yield in_context(query, replace(context_of(query), coverage_odds=tuple(odds.items())))
        else:
            yield query


def _survey(spectra: Sequence[Spectrum], submit: Submit, options: Options) -> dict[str, float]:
    order = np.random.default_rng(0).permutation(len(spectra))[:_MOST_TRIED]
    works = (partial(vote, spectrum=spectra[i], options=options) for i in order)
    answers = in_order(lambda work: submit(work, Controls()), works, _IN_FLIGHT)
    voters = (votes for votes in answers if votes)
    return coverage_odds(list(chain.from_iterable(islice(voters, _MOST_VOTERS))))
