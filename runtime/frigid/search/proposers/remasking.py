"""The best candidates, masked where they are most to blame and denoised again."""

from collections.abc import Sequence

import numpy as np

from frigid.arrays import Ints
from frigid.networks.denoiser.sequences import padded
from frigid.networks.denoiser.vocabulary import ANY_ROOT, UNK
from frigid.sampling.remasking import mask_from_far_end, mask_span, token_chances
from frigid.sampling.samples import decode_strictly
from frigid.search.pool import Proposal
from frigid.search.proposers.diffusion import fill_templates
from frigid.search.simulating import simulate_proposals
from frigid.search.state import Search

_BEAM_WIDTH = 5  # for each masked copy


async def propose(search: Search) -> None:
    parents = search.ranking[: search.budget.kept]
    await simulate_proposals(search, parents)
    if ANY_ROOT in search.model.vocabulary.ids:
        await _from_far_ends(search, parents)
    else:
        await _within_canonical_order(search, parents)


async def _from_far_ends(search: Search, parents: Sequence[Proposal]) -> None:
    """These spellings are not canonical, so their molecules are scored anew, as edits are."""
    model, budget, copies = search.model, search.budget, []
    for parent in parents:
        blame = budget.focus * parent.blame(search.fingerprint)
        for _ in range(budget.variants):
            copies.append(mask_from_far_end(parent.molecule, blame, model.vocabulary, search.rng))
    longest = model.manifest.denoiser.max_length
    if not (copies := [copy for copy in copies if UNK not in copy and len(copy) <= longest]):
        return
    samples = await model.beam_search.sample(
        search.prefixes, search.formula, _templates(copies), budget.randomness, search.rng
    )
    decoded = (decode_strictly(model.vocabulary.decode(sample.ids)) for sample in samples)
    found = [molecule for molecule in decoded if molecule]
    await search.pool.add_best(found, "refinement", budget.admitted, model.ranker.weights)


async def _within_canonical_order(search: Search, parents: Sequence[Proposal]) -> None:
    """For a denoiser that has seen no other order of atoms."""
    vocabulary, budget, copies = search.model.vocabulary, search.budget, []
    for parent in parents:
        pieces = vocabulary.pieces(parent.smiles, parent.molecule)
        chances = token_chances(pieces, np.exp(budget.focus * parent.blame(search.fingerprint)))
        for _ in range(budget.variants):
            ids = vocabulary.encode(pieces)
            copies.append(mask_span(ids, chances, search.formula.heavy_atoms, search.rng))
    longest = search.model.manifest.denoiser.max_length
    if copies := [copy for copy in copies if len(copy) <= longest]:
        await fill_templates(search, _templates(copies), "refinement")


def _templates(copies: Sequence[list[int]]) -> Ints:
    return padded(copies).repeat(_BEAM_WIDTH, axis=0)
