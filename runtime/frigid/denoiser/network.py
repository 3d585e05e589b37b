"""Running the denoiser: conditioned once for a spectrum, then stepped many times."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from frigid.arrays import Array, Bools, Floats, Ints, log_softmax
from frigid.backends import Graph
from frigid.bundle import DenoiserSettings
from frigid.chemistry.formula import Formula
from frigid.denoiser.conditioning import active_bits
from frigid.denoiser.vocabulary import CLS, MASK, PAD, SEP

T = TypeVar("T")


@dataclass(frozen=True)
class Denoiser:
    conditioner: Graph
    step: Graph
    settings: DenoiserSettings
    slots_per_run: int
    workers: Executor

    def condition(self, formula: Formula, probabilities: Floats) -> "Conditioned":
        bits, levels = active_bits(probabilities, self.settings.thresholds)
        counts = {"formula": formula.counts(self.settings.elements)[None]}
        context = self.conditioner.run(counts | {"bits": bits[None], "levels": levels[None]})
        return Conditioned(self, self.step.bind(counts | context))


@dataclass(frozen=True)
class Conditioned:
    denoiser: Denoiser
    step: Graph

    def predict(self, tokens: Ints, wanted: Bools) -> Floats:
        """Log-probabilities [wanted, vocabulary] at any places of any sequences."""

        def run(rows: slice) -> Floats:
            inputs = whole_sequences(tokens[rows], wanted[rows], self.denoiser.settings.memory)
            return _log_probabilities(self.step.run(inputs)["logits"])

        return np.concatenate(self.in_parts(run, *tokens.shape))

    def in_parts(self, run: Callable[[slice], T], count: int, slots: int) -> list[T]:
        """Share `count` sequences, of `slots` positions each, among the workers."""
        size = max(1, self.denoiser.slots_per_run // slots)
        parts = [slice(start, start + size) for start in range(0, count, size)]
        return list(self.denoiser.workers.map(run, parts))


class Prefixes:
    """Sequences that are unmasked from the left, and that may split and die as they grow.

    An ordered network computes each revealed token once. Its keys and values go into a pool, where
    all the sequences that descend from it find them.
    """

    def __init__(self, model: Conditioned, lengths: Ints, most: int) -> None:
        self.model = model
        self.tokens = blank_sequences(lengths)
        self.position = 1  # of the first mask
        self._lineage = np.zeros((len(lengths), 0), dtype=np.int64)  # each token's pool entry
        self._pool: Floats | None = None  # [2 * layers, entries, key heads, head size]
        self._used = 0
        if shape := model.denoiser.settings.memory:
            self._pool = np.empty((shape[0], most * lengths.max(), *shape[1:]), dtype=np.float32)

    def predict(self) -> Floats:
        """Log-probabilities [sequences, vocabulary] at the first mask."""
        if (pool := self._pool) is None:
            first = np.arange(self.tokens.shape[1]) == self.position
            return self.model.predict(self.tokens, np.broadcast_to(first, self.tokens.shape))
        count, (layers, _, heads, size) = len(self.tokens), pool.shape
        entries = self._used + np.arange(count)

        def run(rows: slice) -> Floats:
            index = self._lineage[rows, None] * heads + np.arange(heads)[:, None]
            outputs = self.model.step.run(
                {
                    "tokens": self.tokens[rows],
                    "window": np.array([self.position - 1, self.position]),
                    "wanted": 2 * np.arange(len(index)) + 1,
                    "memory": pool.reshape(layers, -1, size).take(index, axis=1),
                }
            )
            pool[:, entries[rows]] = outputs["fresh"][:, :, :, 0]
            return _log_probabilities(outputs["logits"])

        predicted = np.concatenate(self.model.in_parts(run, count, 2))
        self._lineage = np.column_stack([self._lineage, entries])
        self._used += count
        return predicted

    def grow(self, parents: Ints, tokens: Ints) -> None:
        """Replace the sequences by `parents`, each with its first mask filled."""
        self.tokens, self._lineage = self.tokens[parents], self._lineage[parents]
        self.tokens[:, self.position] = tokens
        self.position += 1


def whole_sequences(
    tokens: Ints, wanted: Bools, memory: tuple[int, int, int] | None
) -> dict[str, Array]:
    """The step graph's inputs for computing every position, with nothing remembered."""
    length = int((tokens != PAD).sum(axis=1).max())
    inputs: dict[str, Array] = {
        "tokens": tokens[:, :length],
        "window": np.arange(length),
        "wanted": np.flatnonzero(wanted[:, :length]),
    }
    if memory:
        inputs["memory"] = np.zeros((memory[0], len(tokens), memory[1], 0, memory[2]), np.float32)
    return inputs


def blank_sequences(lengths: Ints) -> Ints:
    """``[CLS] [MASK]... [SEP]``, padded on the right."""
    positions, last = np.arange(lengths.max()), lengths[:, None] - 1
    return np.select([positions == 0, positions < last, positions == last], [CLS, MASK, SEP], PAD)


def _log_probabilities(logits: Floats) -> Floats:
    logits[:, MASK] = -np.inf
    return log_softmax(logits)
