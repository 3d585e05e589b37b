"""From the pools of a spectrum's searches to one list of distinct candidates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frigid.arrays import Floats
from frigid.chemistry import molecules
from frigid.networks.requests import pause, was_cut_short
from frigid.results import Candidate, FormulaCandidate
from frigid.search.consensus import ConsensusCalibration
from frigid.search.pool import Proposal
from frigid.search.readings import moved_by_fit
from frigid.search.simulating import simulate_proposals
from frigid.search.state import Search
from frigid.search.summary import LEADERS, Findings

_AT_ONCE = 32  # candidates between two pauses


@dataclass
class _Entry:
    score: float
    proposal: Proposal
    search: Search
    inchikey: str = ""


async def findings(
    formulas: Sequence[FormulaCandidate], searches: Sequence[Search], top_k: int, *, is_final: bool
) -> Findings:
    moved = moved_by_fit(searches)
    scored = [
        _Entry(score, proposal, search)
        for search in searches
        for proposal, score in zip(
            search.pool, _final_scores(search, moved[search.hypothesis]).tolist(), strict=True
        )
    ]
    entries = await _best_distinct(scored, max(top_k, LEADERS))
    if is_final:  # Evidence that is gathered now changes no score.
        for search in searches:
            shown = [entry.proposal for entry in entries[:top_k] if entry.search is search]
            await simulate_proposals(search, shown)
    candidates = []
    for rank, entry in enumerate(entries, 1):
        candidates.append(_candidate(rank, entry, is_shown=rank <= top_k))
        if rank % _AT_ONCE == 0:
            await pause()
    return Findings(
        sorted((moved.get(f, f) for f in formulas), key=lambda formula: -formula.probability),
        len(searches),
        candidates,
        samples=sum(search.samples for search in searches),
        matching_samples=sum(search.matching_samples for search in searches),
        has_fragments=searches[0].has_fragments,
        is_cut_short=await was_cut_short(),
        is_final=is_final,
        calibration=ConsensusCalibration(**searches[0].model.ranker.consensus),
    )


def _final_scores(search: Search, formula: FormulaCandidate) -> Floats:
    """Scores with the formula's log-probability added or, as published, 1 off if it is wrong."""
    if search.budget.published:
        return search.scores() - [
            molecules.formula_of(p.molecule) != search.formula for p in search.pool
        ]
    return search.scores() + math.log(formula.probability)


async def _best_distinct(entries: Sequence[_Entry], most: int) -> list[_Entry]:
    """The best distinct candidates.

    Tautomers, and a zwitterion and its cation, are one compound with the sum of their
    probabilities. It is shown in a listed form, if there is any.
    """
    kept: list[_Entry] = []
    by_key: dict[str, _Entry] = {}
    listed = {
        molecules.tautomer_key(entry.proposal.molecule): entry.proposal
        for entry in sorted(filter(_is_listed, entries), key=lambda entry: entry.score)
    }
    for i, entry in enumerate(sorted(entries, key=lambda entry: -entry.score), 1):
        tautomers = molecules.tautomer_key(entry.proposal.molecule)
        if not _is_listed(entry):
            entry.proposal = listed.get(tautomers, entry.proposal)
        entry.inchikey = molecules.inchikey(entry.proposal.molecule)
        keys = molecules.skeleton(entry.inchikey), tautomers
        same = by_key.get(keys[0]) or by_key.get(keys[1])
        if same and entry.search.is_open:
            # Only the leaders are added up, so that `most` changes no score.
            if len(kept) < LEADERS and not entry.search.budget.published:
                same.score = float(np.logaddexp(same.score, entry.score))
        elif entry.inchikey:
            by_key |= dict.fromkeys(keys, entry)
            kept.append(entry)
        if len(kept) == most:
            break
        if i % _AT_ONCE == 0:
            await pause()
    return sorted(kept, key=lambda entry: -entry.score)


def _is_listed(entry: _Entry) -> bool:
    label = entry.search.labels.get(entry.proposal.smiles)
    return bool(label and label.source)


def _candidate(rank: int, entry: _Entry, is_shown: bool) -> Candidate:
    proposal, evidence = entry.proposal, entry.proposal.evidence
    candidate = Candidate(
        rank,
        proposal.smiles,
        entry.inchikey,
        str(molecules.formula_of(proposal.molecule)),
        entry.score,
        math.exp(entry.score) if entry.search.has_confidence else None,
        proposal.source,
        adduct=entry.search.hypothesis.adduct,
    )
    if label := entry.search.labels.get(proposal.smiles):
        candidate = label.put_on(candidate)
    if evidence is None or not is_shown:
        return candidate
    return replace(
        candidate,
        similarity=evidence.cosine(),
        peaks=evidence.explained(),
        simulated=evidence.shown(),
    )
