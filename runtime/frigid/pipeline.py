"""The method, from a spectrum to ranked structures."""

from dataclasses import replace

import numpy as np

from frigid.arrays import Floats, log_softmax
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.model import Model
from frigid.options import PRESETS, Options, Preset
from frigid.query import Query, make_query, require_accurate_masses, require_size, stated_formula
from frigid.result import FormulaCandidate, Result, Status
from frigid.search import ranking
from frigid.search.constrained import sample_constrained
from frigid.search.constraints import Constraints
from frigid.search.evidence import with_evidence
from frigid.search.published import sample_published
from frigid.search.samples import Proposal, decode_leniently, decode_strictly, pool_samples
from frigid.spectrum import Spectrum

_REPORTED_FORMULAS, _SEARCHED_FORMULAS = 5, 3
_LEAST_ODDS = 0.1  # against the likeliest formula, for another to be searched too


def elucidate(model: Model, spectrum: Spectrum, options: Options) -> Result:
    preset, rng = PRESETS[options.preset], np.random.default_rng(options.seed)
    formulas = _formulas(model, spectrum, options)
    searched = _worth_searching(formulas[: 1 if preset.published else _SEARCHED_FORMULAS], model)
    queries = [make_query(spectrum, formula, model.manifest.peaks) for formula in searched]
    shares = np.sqrt([formula.probability for formula in searched])
    budgets = (preset.samples * shares / shares.sum()).round().astype(int).tolist()

    scored: list[ranking.Scored] = []
    matching = 0
    for formula, query, samples in zip(searched, queries, budgets, strict=True):
        pool, scores = _propose(model, query, replace(preset, samples=samples), rng)
        scores += np.log(formula.probability)
        scored += [(score, p, formula.adduct) for score, p in zip(scores, pool, strict=True)]
        matching += sum(proposal.samples for proposal in pool if proposal.formula == query.formula)

    candidates = ranking.best_candidates(scored, options.top_k)
    if model.iceberg:
        candidates = with_evidence(candidates, spectrum, model.iceberg)
    return replace(
        _about(spectrum, formulas[:_REPORTED_FORMULAS]),
        status=Status.OK if candidates else Status.NO_CANDIDATES,
        message=_notes(spectrum, queries[0], bool(candidates)),
        candidates=candidates,
        samples=sum(budgets),
        matching_samples=matching,
    )


def _propose(
    model: Model, query: Query, preset: Preset, rng: np.random.Generator
) -> tuple[list[Proposal], Floats]:
    formula, vocabulary = query.formula, model.grammar.vocabulary
    fingerprint = model.mist.predict(query.ion)
    denoiser = model.denoiser.condition(formula, fingerprint)
    lengths = model.length.draw(formula, preset.samples, rng)
    lengths = lengths.clip(formula.heavy_atoms + 2, model.manifest.denoiser.max_length)

    if preset.published:
        samples = sample_published(denoiser, lengths, preset.randomness, rng)
        pool = pool_samples(samples, vocabulary, decode_leniently)
        return pool, ranking.tanimoto_scores(pool, fingerprint >= model.manifest.threshold, formula)
    constraints = Constraints(model.grammar, formula)
    samples = sample_constrained(denoiser, constraints, lengths, preset.randomness, rng)
    pool = [p for p in pool_samples(samples, vocabulary, decode_strictly) if p.formula == formula]
    return pool, log_softmax(ranking.likelihood_scores(pool, fingerprint))


def infer_formula(model: Model, spectrum: Spectrum, options: Options) -> Result:
    require_accurate_masses(spectrum)
    return _about(spectrum, model.formulas.infer(spectrum, options)[: options.top_k])


def predict_fingerprint(model: Model, spectrum: Spectrum) -> Floats:
    (best,) = _worth_searching(_formulas(model, spectrum, Options())[:1], model)
    return model.mist.predict(make_query(spectrum, best, model.manifest.peaks).ion)


def _formulas(model: Model, spectrum: Spectrum, options: Options) -> list[FormulaCandidate]:
    require_accurate_masses(spectrum)
    if spectrum.formula:
        return [stated_formula(spectrum, model.manifest.peaks, model.manifest.max_heavy_atoms)]
    return model.formulas.infer(spectrum, options)


def _worth_searching(formulas: list[FormulaCandidate], model: Model) -> list[FormulaCandidate]:
    best, *others = formulas
    most = model.manifest.max_heavy_atoms
    try:
        require_size(Formula.parse(best.formula), most)
    except InputError as error:
        raise InputError(f"the likeliest formula {error}") from None
    rivals = [other for other in others if other.probability >= _LEAST_ODDS * best.probability]
    return [best, *(f for f in rivals if 2 <= Formula.parse(f.formula).heavy_atoms <= most)]


def _about(spectrum: Spectrum, formulas: list[FormulaCandidate]) -> Result:
    return Result(
        spectrum.id,
        Status.OK,
        formula=formulas[0].formula,
        adduct=formulas[0].adduct,
        formulas=tuple(formulas),
        retention_time=spectrum.retention_time,
    )


def _notes(spectrum: Spectrum, query: Query, has_candidates: bool) -> str:
    inferred = [name for name in ("formula", "adduct") if not getattr(spectrum, name)]
    inferred += ["polarity"] * (not spectrum.charge and not spectrum.formula)
    notes = [f"inferred: {', '.join(inferred)}"] * bool(inferred)
    if not has_candidates:
        notes.append("no sample had the formula: try a larger preset")
    elif (query.ion.fragments.counts == query.ion.counts).all():
        notes.append("no fragment fits the formula, so the candidates rest on the formula alone")
    return "; ".join(notes)
