"""When further rounds are not worth their time."""

import math

from frigid.search.state import Search

_SURE = 0.8  # the probability from which a match to a reference spectrum ends the search


def is_settled(search: Search) -> bool:
    patience = search.budget.patience
    if patience is None:
        return False
    return search.rounds_without_new_leader >= patience or _has_sure_reference(search)


def _has_sure_reference(search: Search) -> bool:
    matched = {smiles for smiles, label in search.labels.items() if label.reference}
    return bool(matched) and any(
        proposal.smiles in matched and math.exp(score) >= _SURE
        for proposal, score in zip(search.pool, search.scores().tolist(), strict=True)
    )
