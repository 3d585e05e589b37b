"""The method, from a spectrum to ranked structures."""

import numpy as np

from frigid.arrays import Floats
from frigid.model import Model
from frigid.options import PRESETS, Options
from frigid.query import Query, make_query, require_accurate_masses
from frigid.result import Result, Status
from frigid.search import ranking
from frigid.search.constrained import sample_constrained
from frigid.search.constraints import Constraints
from frigid.search.evidence import with_evidence
from frigid.search.published import sample_published
from frigid.search.samples import decode_leniently, decode_strictly, pool_samples
from frigid.spectrum import Spectrum


def predict_fingerprint(model: Model, spectrum: Spectrum) -> tuple[Query, Floats]:
    require_accurate_masses(spectrum)
    query = make_query(spectrum, model.manifest.peaks, model.manifest.max_heavy_atoms)
    return query, model.mist.predict(query.ion)


def elucidate(model: Model, spectrum: Spectrum, options: Options) -> Result:
    preset, rng = PRESETS[options.preset], np.random.default_rng(options.seed)
    query, fingerprint = predict_fingerprint(model, spectrum)
    formula, vocabulary = query.formula, model.grammar.vocabulary
    denoiser = model.denoiser.condition(formula, fingerprint)
    lengths = model.length.draw(formula, preset.samples, rng)
    lengths = lengths.clip(formula.heavy_atoms + 2, model.manifest.denoiser.max_length)

    if preset.published:
        samples = sample_published(denoiser, lengths, preset.randomness, rng)
        pool = pool_samples(samples, vocabulary, decode_leniently)
        scores = ranking.tanimoto_scores(pool, fingerprint >= model.manifest.threshold, formula)
    else:
        constraints = Constraints(model.grammar, formula)
        samples = sample_constrained(denoiser, constraints, lengths, preset.randomness, rng)
        pool = [
            p for p in pool_samples(samples, vocabulary, decode_strictly) if p.formula == formula
        ]
        scores = ranking.likelihood_scores(pool, fingerprint)

    candidates = ranking.best_candidates(pool, scores, options.top_k)
    if model.iceberg:
        candidates = with_evidence(candidates, spectrum, query.ion.adduct, model.iceberg)
    return Result(
        id=spectrum.id,
        status=Status.OK if candidates else Status.NO_CANDIDATES,
        message=_caveat(query) if candidates else "no sample had the formula: try a larger preset",
        formula=str(formula),
        adduct=query.ion.adduct.name,
        candidates=candidates,
        samples=preset.samples,
        matching_samples=sum(p.samples for p in pool if p.formula == formula),
    )


def _caveat(query: Query) -> str:
    if (query.ion.fragments.counts != query.ion.counts).any():
        return ""
    return "no fragment peak fits the formula, so the candidates rest on the formula alone"
