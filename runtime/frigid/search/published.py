"""The published sampler: one token a pass, in an order that is mostly random, unconstrained."""

import numpy as np

from frigid.arrays import Floats, Ints
from frigid.denoiser.network import Conditioned, blank_sequences
from frigid.denoiser.vocabulary import MASK
from frigid.search.samples import Sample


def sample_published(
    model: Conditioned, lengths: Ints, randomness: float, rng: np.random.Generator
) -> list[Sample]:
    tokens = blank_sequences(np.sort(lengths))  # Sorted, so that neighbours need little padding.
    masks = (tokens == MASK).sum(axis=1)
    likelihood = np.zeros(len(tokens))
    for step in range(masks.max()):
        rows = np.flatnonzero(masks > step)
        masked = tokens[rows] == MASK
        predicted = model.predict(tokens[rows], masked)
        cumulative = np.exp(predicted).cumsum(axis=1)
        drawn = (cumulative < rng.random((len(predicted), 1)) * cumulative[:, -1:]).sum(axis=1)
        proposal, confidence = tokens[rows], np.full(masked.shape, -np.inf)
        proposal[masked], confidence[masked] = drawn, predicted[np.arange(len(drawn)), drawn]
        # Each sample follows its own schedule. The authors' follows the batch's longest.
        noise = rng.gumbel(size=masked.shape)
        chosen = (
            np.arange(len(rows)),
            most_confident(confidence, noise, step, masks[rows], randomness),
        )
        tokens[rows, chosen[1]] = proposal[chosen]
        likelihood[rows] += confidence[chosen]
    return [
        Sample(ids, float(value)) for ids, value in zip(tokens.tolist(), likelihood, strict=True)
    ]


def most_confident(
    confidence: Floats, noise: Floats, step: int, steps: Ints, randomness: float
) -> Ints:
    """The position to reveal in each sequence. The noise fades to nothing by the last step."""
    fading = 1 - step / np.maximum(steps - 1, 1)
    return np.asarray((confidence + randomness * fading[:, None] * noise).argmax(axis=1))
