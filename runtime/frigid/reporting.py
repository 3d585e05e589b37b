"""A `Result`, from what the searches have found so far."""

from collections.abc import Sequence
from dataclasses import replace

from frigid.result import FormulaCandidate, Result, Status
from frigid.search.ranking import best_candidates
from frigid.search.stages import Search
from frigid.spectrum import Spectrum

_REPORTED_FORMULAS = 5


def report(
    spectrum: Spectrum,
    formulas: Sequence[FormulaCandidate],
    searches: Sequence[Search],
    top_k: int,
    *,
    is_final: bool = True,
) -> Result:
    first = searches[0]
    candidates, shared = best_candidates(
        searches, top_k, with_confidence=first.is_calibrated, is_final=is_final
    )
    inferred = [name for name in ("formula", "adduct") if not getattr(spectrum, name)]
    inferred += ["polarity"] * (not spectrum.charge and not spectrum.formula)
    notes = [f"inferred: {', '.join(inferred)}"] * bool(inferred)
    if not candidates:
        notes.append("no molecule of the formula was found: try a larger preset")
    elif not first.has_fragments:
        notes.append("no fragment fits the formula, so the candidates rest on the formula alone")
    notes += ["cut short by the time limit"] * first.watch.has_cut_short
    return replace(
        about_formulas(spectrum, formulas[: max(_REPORTED_FORMULAS, len(searches))]),
        status=Status.OK if candidates else Status.NO_CANDIDATES,
        message="; ".join(notes),
        candidates=candidates,
        substructure=shared,
        samples=sum(search.samples for search in searches),
        matching_samples=sum(search.matching_samples for search in searches),
        partial=first.watch.has_cut_short or not is_final,
    )


def about_formulas(spectrum: Spectrum, formulas: Sequence[FormulaCandidate]) -> Result:
    return Result(
        spectrum.id,
        Status.OK,
        formula=formulas[0].formula,
        adduct=formulas[0].adduct,
        formulas=tuple(formulas),
        retention_time=spectrum.retention_time,
    )
