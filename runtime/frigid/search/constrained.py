"""Our sampler: unmask from the left, without replacement, within the constraints.

This is stochastic beam search (Kool, van Hoof and Welling, 2019). All samples grow together, no
two are alike, and the place of one that can no longer reach the formula goes to another's sibling.
"""

import numpy as np

from frigid.arrays import Floats, Ints
from frigid.denoiser.network import Conditioned, Prefixes
from frigid.search.constraints import Constraints
from frigid.search.samples import Sample

_UNLIKELIEST = -12.0  # log-probability below which a token is not considered
_CHECKED = 6  # continuations checked for each place in the beam


def sample_constrained(
    model: Conditioned,
    constraints: Constraints,
    lengths: Ints,
    randomness: float,
    rng: np.random.Generator,
) -> list[Sample]:
    """Up to one sample for each length. A `randomness` of 0 keeps the likeliest; 1 samples."""
    places = len(lengths)
    lengths, drawn = np.unique(constraints.possible_lengths(lengths), return_counts=True)
    prefixes, state = Prefixes(model, lengths, places), constraints.start(lengths)
    likelihood = np.log(drawn / places)
    luck = rng.gumbel(size=len(lengths))
    samples: list[Sample] = []
    while len(likelihood):
        predicted = prefixes.predict()
        parents, tokens = np.nonzero((predicted > _UNLIKELIEST) & constraints.affordable)
        extended = likelihood[parents] + predicted[parents, tokens]
        luck = _perturb(extended, parents, likelihood + luck, rng) - extended
        best = np.argsort(-(extended + randomness * luck))[: _CHECKED * places]
        state = state.take(parents[best])
        viable = np.flatnonzero(constraints.advance(state, tokens[best]))[:places]

        is_done = state.slots[viable] == 0
        for child in best[viable[is_done]]:
            ids = [*prefixes.tokens[parents[child], : prefixes.position], tokens[child]]
            samples.append(Sample(ids, float(extended[child])))
        places -= int(is_done.sum())
        kept = best[viable[~is_done]]
        state, likelihood, luck = state.take(viable[~is_done]), extended[kept], luck[kept]
        prefixes.grow(parents[kept], tokens[kept])
    return samples


def _perturb(
    likelihood: Floats, parents: Ints, ceiling: Floats, rng: np.random.Generator
) -> Floats:
    """Add Gumbel noise such that each parent's best child reaches that parent's `ceiling`."""
    noisy = likelihood + rng.gumbel(size=len(likelihood))
    best = np.full(len(ceiling), -np.inf)
    np.maximum.at(best, parents, noisy)
    with np.errstate(divide="ignore"):
        gap = np.log(-np.expm1(noisy - best[parents])) - noisy
    return np.asarray(-np.logaddexp(-ceiling[parents], gap))
