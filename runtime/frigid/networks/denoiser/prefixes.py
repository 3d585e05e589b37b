"""Unmasking from the left, with each prefix computed once for a spectrum.

Samples, remasked copies and edits of one another mostly begin alike. A prefix has a slot, which
holds the distribution of the next token. With a KV cache, it also holds the keys and values of the
prefix's last token, where all the longer prefixes that descend from it find them.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from frigid.arrays import Floats, Ints
from frigid.backends.interface import NO_SLOT, Table
from frigid.backends.tables import HostTable
from frigid.networks.denoiser.network import Context, Denoiser, log_probabilities
from frigid.networks.denoiser.sequences import lengths_of, widened
from frigid.networks.denoiser.slots import Lease, SlotPool
from frigid.networks.denoiser.tiles import Tiles, lay_out
from frigid.networks.denoiser.vocabulary import MASK, PAD, SEP
from frigid.networks.requests import Request

UNLIKELIEST = -12.0  # No token is taken to have a lower log-probability.
_PAGE = 128
_MOST_KEPT = 50_000  # from one walk to the next, so that many rounds take no more memory


@dataclass(frozen=True)
class _NewPrefixes:
    context: Context
    sequences: Ints  # [prefixes, max_length], read up to `position`
    position: int
    parents: Ints  # [prefixes]: the slots of the prefixes that are one token shorter
    slots: Ints


class PrefixCache:
    """The KV cache and the next-token distributions of every search's prefixes, by slot."""

    def __init__(self, denoiser: Denoiser, vocabulary_size: int) -> None:
        self.denoiser, self.vocabulary_size = denoiser, vocabulary_size
        self.next_token = HostTable(vocabulary_size)  # log-probabilities
        # The slots of a prefix's tokens, from the left. It is as wide as any padding needs.
        self._paths = HostTable(denoiser.limits.padded_keys(denoiser.settings.max_length), np.int32)
        tables: list[Table] = [self.next_token]
        if denoiser.kv_cache is not None:
            tables += [self._paths, denoiser.kv_cache]
        self.slots = SlotPool(tables, _PAGE)

    async def compute(self, new: _NewPrefixes) -> None:
        if self.denoiser.kv_cache is not None:
            await Request(self._decode_all, new)
            return
        shown = _masked_from(new.sequences, np.array(new.position))
        wanted = np.broadcast_to(np.arange(shown.shape[1]) == new.position, shown.shape)
        predicted = await self.denoiser.predict(new.context, shown, wanted)
        self.next_token.array[new.slots] = predicted

    def _decode_all(self, requests: Sequence[_NewPrefixes]) -> list[None]:
        """One token for the new prefixes of every search, each at its own position."""
        denoiser, paths = self.denoiser, self._paths.array
        window = np.array(denoiser.settings.window, dtype=np.int32)
        counts = [len(new.slots) for new in requests]
        positions = np.array([new.position for new in requests], dtype=np.int32)
        position = positions.repeat(counts)
        slots = np.concatenate([new.slots for new in requests])
        past = paths[np.concatenate([new.parents for new in requests]).clip(NO_SLOT)]
        paths[slots] = past
        paths[slots, position - 1] = slots

        tokens = _masked_from(
            np.concatenate([new.sequences for new in requests]), position[:, None]
        )
        tokens = tokens[:, : denoiser.limits.padded_keys(int(lengths_of(tokens).max()))]
        keys = denoiser.limits.padded_keys(int(positions.max()) - 1 + len(window))
        past = past[:, : keys - len(window)]

        def run(tiles: Tiles) -> None:
            count, height = tiles.rows.shape
            fresh = np.where(tiles.is_real, slots[tiles.rows], NO_SLOT)
            last_of_each = np.arange(1, height + 1, dtype=np.int32) * len(window) - 1
            inputs = {
                "tokens": tokens[tiles.rows],
                "window": positions[tiles.search, None] + window,
                "wanted": last_of_each[None].repeat(count, axis=0),
                "past": past[tiles.rows],
            }
            logits = denoiser.run_step([new.context for new in requests], tiles, inputs, fresh)
            self.next_token.array[fresh[tiles.is_real]] = log_probabilities(logits[tiles.is_real])

        runs = lay_out(counts, len(window), denoiser.limits, denoiser.threads.count)
        denoiser.threads.map(run, runs)
        return [None] * len(requests)


class Prefixes:
    """The prefixes of one search, as a trie. They are valid until `scope` closes."""

    def __init__(self, cache: PrefixCache, context: Context, scope: ExitStack) -> None:
        self.cache, self.context = cache, context
        self._children: dict[int, int] = {}  # slots, by their parent and their last token
        self._lease = Lease(cache.slots)
        scope.callback(self._lease.release)

    def begin(self, sequences: Ints) -> tuple[Ints, Ints]:
        """Start a walk. Returns the sequences at full width, and their first `parents`."""
        if len(self._children) > _MOST_KEPT:
            self._children.clear()
            self._lease.release()
        # The denoiser is told the length, so each length has a root of its own.
        return widened(sequences, self.cache.denoiser.settings.max_length), -lengths_of(sequences)

    async def extend(self, sequences: Ints, position: int, parents: Ints) -> Ints:
        """The slots of the prefixes that end before `position`, given those of their `parents`."""
        children = self._children
        keys = (
            parents.astype(np.int64) * self.cache.vocabulary_size + sequences[:, position - 1]
        ).tolist()
        if new := {key: row for row, key in enumerate(keys) if key not in children}:
            rows, slots = np.array(list(new.values())), self._lease.take(len(new))
            await self.cache.compute(
                _NewPrefixes(self.context, sequences[rows], position, parents[rows], slots)
            )
            children.update(zip(new, slots.tolist(), strict=True))
        return np.array([children[key] for key in keys])

    async def log_likelihoods(self, sequences: Ints) -> Floats:
        """The denoiser's log-likelihood of each whole sequence, given its length."""
        sequences, slots = self.begin(sequences)
        ends, total = lengths_of(sequences) - 1, np.zeros(len(sequences))
        rows = np.arange(len(sequences))
        for position in range(1, ends.max()):
            if position in ends:
                is_open = position < ends[rows]
                rows, sequences, slots = rows[is_open], sequences[is_open], slots[is_open]
            slots = await self.extend(sequences, position, slots)
            chosen = self.cache.next_token.array[slots, sequences[:, position]]
            total[rows] += np.maximum(chosen, UNLIKELIEST)
        return total


def _masked_from(sequences: Ints, position: Ints) -> Ints:
    is_end = (sequences == SEP) | (sequences == PAD)
    is_shown = is_end | (np.arange(sequences.shape[1]) < position)
    return np.where(is_shown, sequences, np.int32(MASK))
