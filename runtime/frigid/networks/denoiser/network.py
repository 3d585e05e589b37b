"""Running the denoiser: conditioned once for a spectrum, then stepped many times."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from frigid.arrays import Array, Bools, Floats, Ints, log_softmax
from frigid.backends.interface import NO_SLOT, Graph, Store, Table
from frigid.backends.limits import MAX_BITS, BatchLimits
from frigid.bundle.settings import DenoiserSettings
from frigid.chemistry.formula import Formula
from frigid.networks.batching import Example, Threads, in_batches, stack
from frigid.networks.denoiser.conditioning import active_bits, peak_inputs
from frigid.networks.denoiser.sequences import lengths_of, widened
from frigid.networks.denoiser.slots import Lease, SlotPool
from frigid.networks.denoiser.tiles import Tiles, lay_out
from frigid.networks.denoiser.vocabulary import MASK
from frigid.networks.mist.inputs import Ion
from frigid.networks.requests import Request

_CONTEXT_PAGE = 32
_HIDDEN = -1e4  # added to the score of an absent element. Padding gets twice that.


@dataclass(frozen=True)
class Context:
    """One spectrum's conditioning. Its keys and values are in the denoiser's table."""

    formula: Ints  # [elements]
    slots: Ints  # [most keys]: one for each element, peak and bit, then `NO_SLOT`
    padding: Floats  # [most keys], added to the scores of cross-attention
    keys: int  # how many are in use


@dataclass(frozen=True)
class _Pass:
    context: Context
    tokens: Ints  # [sequences, length]
    wanted: Bools  # [sequences, length]


class Denoiser:
    def __init__(
        self,
        conditioner: Graph,
        step: Graph,
        settings: DenoiserSettings,
        new_table: Callable[[int], Table],
        limits: BatchLimits,
        threads: Threads,
    ) -> None:
        self.conditioner, self.step, self.settings = conditioner, step, settings
        self.limits, self.threads = limits, threads
        self.contexts = new_table(settings.context_width)
        self.context_slots = SlotPool([self.contexts], _CONTEXT_PAGE)
        self.kv_cache = new_table(settings.cache_width) if settings.kv_cache else None

    async def condition(
        self, formula: Formula, fingerprint: Floats, scope: ExitStack, ion: Ion | None = None
    ) -> Context:
        """Encode a formula, a fingerprint and peaks. The context is valid until `scope` closes."""
        bits, levels = active_bits(fingerprint, self.settings.thresholds)
        counts, lease = formula.counts(self.settings.elements), Lease(self.context_slots)
        scope.callback(lease.release)
        peaks = peak_inputs(ion, self.settings.peaks) if self.settings.peaks else {}
        is_peak = peaks.get("intensity", np.empty(0)) > 0
        amounts = np.concatenate([counts, is_peak[is_peak], levels])
        keys, most = len(amounts), self.limits.padded_keys(len(counts) + len(is_peak) + MAX_BITS)
        slots, padding = np.full(most, NO_SLOT, np.int32), np.full(most, 2 * _HIDDEN, np.float32)
        slots[:keys] = lease.take(keys)
        padding[:keys] = np.where(amounts == 0, _HIDDEN, 0)
        # The rows that pad the peaks are computed, but get no slot.
        stored = np.insert(slots[:keys], [keys - len(bits)] * np.count_nonzero(~is_peak), NO_SLOT)
        inputs = {"formula": counts, "bits": bits, "levels": levels, "slots": stored}
        await Request(self._condition_all, inputs | peaks)
        return Context(counts.astype(np.int32), slots, padding, keys)

    async def predict(self, context: Context, tokens: Ints, wanted: Bools) -> Floats:
        """Log-probabilities [wanted, vocabulary] at any places, computed from whole sequences."""
        return await Request(self._predict_all, _Pass(context, tokens, wanted))

    def run_step(
        self,
        contexts: Sequence[Context],
        tiles: Tiles,
        inputs: dict[str, Array],
        fresh_slots: Ints | None = None,  # [tiles, height]: for each sequence's first position
    ) -> Floats:
        """Logits [tiles, wanted, vocabulary]. `inputs` are those that concern the sequences."""
        keys = self.limits.padded_keys(max(context.keys for context in contexts))
        given: dict[str, Array | Table] = {
            "formula": np.array([context.formula for context in contexts])[tiles.search],
            "context": np.array([context.slots[:keys] for context in contexts])[tiles.search],
            "padding": np.array([context.padding[:keys] for context in contexts])[tiles.search],
            "contexts": self.contexts,
        }
        store = None
        if self.kv_cache is not None:
            given["cache"] = self.kv_cache
            if fresh_slots is None:
                fresh_slots = np.full(tiles.rows.shape, NO_SLOT, np.int32)
                given["past"] = fresh_slots[..., None]
            store = Store("fresh", self.kv_cache, fresh_slots.ravel())
        logits = self.step.run(given | inputs, store)["logits"]
        return logits.reshape(len(tiles.search), -1, logits.shape[-1])

    def _condition_all(self, requests: Sequence[Example]) -> list[None]:
        for batch in in_batches(requests, self.limits.spectra):
            inputs = stack(batch)
            self.conditioner.run(
                inputs, Store("context", self.contexts, inputs.pop("slots").ravel())
            )
        return [None] * len(requests)

    def _predict_all(self, passes: Sequence[_Pass]) -> list[Floats]:
        """On a CPU each is run by itself, since a longer neighbour would change its roundings."""
        groups = [passes] if self.limits.is_gpu else in_batches(passes, 1)
        found = np.concatenate([self._predict_together(group) for group in groups])
        return np.split(found, np.cumsum([one.wanted.sum() for one in passes[:-1]], dtype=int))

    def _predict_together(self, passes: Sequence[_Pass]) -> Floats:
        length = max(int(lengths_of(one.tokens).max()) for one in passes)
        if self.limits.is_gpu:
            length = min(self.limits.padded_keys(length), self.settings.max_length)
        tokens = np.concatenate([widened(one.tokens, length) for one in passes])
        wanted = np.concatenate([widened(one.wanted, length, fill=False) for one in passes])

        def run(tiles: Tiles) -> Floats:
            chosen = (wanted[tiles.rows] & tiles.is_real[..., None]).reshape(len(tiles.rows), -1)
            count, height = chosen.sum(axis=1), tiles.rows.shape[1]
            most = max(int(count.max()), height)
            if self.limits.is_gpu and most > height:
                most = height * length
            places = np.argsort(~chosen, axis=1, kind="stable")[:, :most].astype(np.int32)
            window = np.tile(np.arange(length, dtype=np.int32), (len(chosen), 1))
            inputs = {"tokens": tokens[tiles.rows], "window": window, "wanted": places}
            logits = self.run_step([one.context for one in passes], tiles, inputs)
            return log_probabilities(logits[np.arange(most) < count[:, None]])

        runs = lay_out([len(one.tokens) for one in passes], length, self.limits, self.threads.count)
        return np.concatenate(self.threads.map(run, runs))


def log_probabilities(logits: Floats) -> Floats:
    """[rows, vocabulary]. The mask is never predicted."""
    logits[:, MASK] = -np.inf
    return log_softmax(logits)
