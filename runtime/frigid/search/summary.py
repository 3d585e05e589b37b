"""A `Result`, from what the search of one spectrum has found so far."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from frigid.chemistry.adducts import parse_adduct
from frigid.errors import FrigidError, InputError
from frigid.results import (
    Candidate,
    FormulaCandidate,
    Level,
    Result,
    ResultWarning,
    Status,
    WarningCode,
)
from frigid.search.consensus import LEADERS, ConsensusCalibration, consensus
from frigid.search.shorthand import supported_lipid, without_guesses
from frigid.spectra.context import Relation, context_of
from frigid.spectra.spectrum import Spectrum, Unreadable

__all__ = ["LEADERS", "Findings", "about_error", "about_formulas", "summarise"]

log = logging.getLogger(__name__)

_REPORTED_FORMULAS = 5
_DOUBTFUL = 0.1  # If the likeliest formula has a lower probability, only the mass is known.


@dataclass(frozen=True)
class Findings:
    formulas: Sequence[FormulaCandidate]  # likeliest first
    searched: int  # how many of those were searched
    candidates: Sequence[Candidate]  # best first, and at least `LEADERS` if there are so many
    samples: int
    matching_samples: int
    has_fragments: bool  # that the first formula explains
    is_cut_short: bool  # by a time limit
    is_final: bool = True
    note: str = ""  # on candidates that were left out, and why
    calibration: ConsensusCalibration | None = None  # the bundle's; without it, claims are fewer

    @classmethod
    def without_search(
        cls, formulas: Sequence[FormulaCandidate], candidates: Sequence[Candidate], note: str
    ) -> Self:
        return cls(
            formulas,
            searched=0,
            candidates=candidates,
            samples=0,
            matching_samples=0,
            has_fragments=True,
            is_cut_short=False,
            note=note,
        )


def summarise(spectrum: Spectrum, found: Findings, top_k: int) -> Result:
    """The result of a search, or of its rounds so far."""
    formulas = found.formulas[: max(_REPORTED_FORMULAS, found.searched)]
    result = about_formulas(spectrum, formulas, is_cut_short=found.is_cut_short)
    candidates, warnings = found.candidates, [*_search_warnings(found), *result.warnings]

    agreed = consensus(candidates, found.calibration)
    leading = candidates[0].formula if candidates else result.formula
    if lipid := supported_lipid(spectrum, formulas, leading, agreed.compound_class):
        candidates = without_guesses(candidates, lipid)
        if len(candidates) < len(found.candidates):
            text = f"one structure stands for all isomers of {lipid.shorthand}"
            warnings.append(ResultWarning(WarningCode.LIPID_ISOMERS, text))

    inferred = _inferred(spectrum)
    remarks = [f"inferred: {', '.join(inferred)}"] if inferred else []
    return replace(
        result,
        status=Status.OK if candidates else Status.NO_CANDIDATES,
        message="; ".join([*remarks, *(warning.text for warning in warnings)]),
        warnings=(*inferred.values(), *warnings),
        candidates=tuple(candidates[:top_k]),
        substructure=agreed.substructure,
        substructure_probability=agreed.substructure_probability,
        compound_class=lipid.series.compound_class if lipid else agreed.compound_class,
        shorthand=lipid.shorthand if lipid else "",
        level=_level(found),
        samples=found.samples,
        matching_samples=found.matching_samples,
        partial=found.is_cut_short or not found.is_final,
    )


def about_formulas(
    spectrum: Spectrum, formulas: Sequence[FormulaCandidate], *, is_cut_short: bool = False
) -> Result:
    """A result with formulas, likeliest first, and no candidates."""
    warnings = [*_formula_warnings(spectrum, formulas[0]), *_notes(spectrum)]
    if is_cut_short:
        warnings.append(ResultWarning(WarningCode.CUT_SHORT, "cut short by the time limit"))
    lipid, context = supported_lipid(spectrum, formulas, formulas[0].formula), context_of(spectrum)
    return Result(
        spectrum.id,
        Status.OK,
        message="; ".join(warning.text for warning in warnings),
        formula=formulas[0].formula,
        adduct=formulas[0].adduct,
        formulas=tuple(formulas),
        retention_time=spectrum.retention_time,
        partial=is_cut_short,
        precursor_mz=spectrum.precursor_mz,
        compound_class=lipid.series.compound_class if lipid else "",
        shorthand=lipid.shorthand if lipid else "",
        level=Level.FORMULA if formulas[0].probability >= _DOUBTFUL else Level.MASS,
        warnings=tuple(warnings),
        related_to=context.related_to,
        relation=str(context.relation or ""),
    )


def about_error(error: Exception, query: Spectrum | Unreadable) -> Result:
    """The result of a spectrum that was refused, or on which the program failed.

    Any other `FrigidError`, such as a lost server, would fail every spectrum, so it is raised.
    """
    if isinstance(error, InputError):
        status, cause = Status.REFUSED, str(error)
    elif isinstance(error, FrigidError):
        raise error
    else:
        log.debug("A spectrum failed", exc_info=error)
        status, cause = Status.FAILED, f"internal error, please report it: {error!r}"
    warnings, context = _notes(query), context_of(query)
    return Result(
        query.id,
        status,
        message="; ".join([cause, *(warning.text for warning in warnings)]),
        formula=getattr(query, "formula", None) or "",
        adduct=getattr(query, "adduct", None) or "",
        retention_time=query.retention_time,
        precursor_mz=query.precursor_mz,
        level=Level.MASS if query.precursor_mz else None,
        warnings=tuple(warnings),
        related_to=context.related_to,
        relation=str(context.relation or ""),
    )


def _notes(query: Spectrum | Unreadable) -> list[ResultWarning]:
    return [ResultWarning(note.code, note.text) for note in query.notes]


def _formula_warnings(spectrum: Spectrum, best: FormulaCandidate) -> Iterator[ResultWarning]:
    if spectrum.charge and spectrum.charge != parse_adduct(best.adduct).charge:
        stated = "1+" if spectrum.charge > 0 else "1-"
        text = f"the charge is stated as {stated}, but the ion was read as {best.adduct}"
        yield ResultWarning(WarningCode.POLARITY_CONFLICT, text)
    if best.probability < _DOUBTFUL:
        context = context_of(spectrum)
        cause = "it may be noise or a cluster"
        if context.relation in (Relation.DIMER, Relation.FRAGMENT):
            cause = f"it seems to be the {context.relation} of {context.related_to}"
        yield ResultWarning(WarningCode.DOUBTFUL_FORMULA, f"no formula is likely: {cause}")


def _inferred(spectrum: Spectrum) -> dict[str, ResultWarning]:
    """A warning for each thing that the spectrum does not state, by that thing's name."""
    is_stated = {
        "formula": spectrum.formula,
        "adduct": spectrum.adduct,
        "polarity": spectrum.charge or spectrum.formula,
    }
    return {
        name: ResultWarning(WarningCode(f"inferred_{name}"), f"the {name} was inferred")
        for name, stated in is_stated.items()
        if not stated
    }


def _search_warnings(found: Findings) -> Iterator[ResultWarning]:
    if found.searched and not found.candidates:
        text = "no molecule of the formula was found: try a larger preset"
        yield ResultWarning(WarningCode.NO_MOLECULE_FOUND, text)
    elif not found.has_fragments:
        text = "no fragment fits the formula, so the candidates rest on the formula alone"
        yield ResultWarning(WarningCode.NO_FRAGMENT_FITS, text)
    if found.note:
        yield ResultWarning(WarningCode.CANDIDATES_LEFT_OUT, found.note)


def _level(found: Findings) -> Level:
    if found.candidates and found.candidates[0].source == "spectrum":
        return Level.REFERENCE
    if found.formulas[0].probability < _DOUBTFUL:
        return Level.MASS
    return Level.CANDIDATE if found.candidates and found.has_fragments else Level.FORMULA
