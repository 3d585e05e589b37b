from contextlib import ExitStack

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from frigid.backends.limits import BatchLimits
from frigid.backends.tables import HostTable
from frigid.chemistry.formula import Formula
from frigid.networks.denoiser.conditioning import active_bits
from frigid.networks.denoiser.network import log_probabilities
from frigid.networks.denoiser.prefixes import UNLIKELIEST, Prefixes
from frigid.networks.denoiser.sequences import blank_sequences
from frigid.networks.denoiser.slots import Lease, SlotPool
from frigid.networks.denoiser.tiles import lay_out
from frigid.networks.denoiser.vocabulary import MASK
from frigid.networks.requests import run_alone
from frigid_training import checkpoints


def test_cached_prefixes_give_what_training_computes_from_whole_sequences(loaded):
    rng, formula = np.random.default_rng(0), Formula.parse("C6H7NO")
    blank, fingerprint = blank_sequences(np.full(70, 10)), rng.random(4096) ** 200
    sequences = np.where(blank == MASK, rng.integers(6, 10, blank.shape), blank)
    network, _ = checkpoints.load_denoiser(loaded.bundle.folder)
    config = network.config
    given = formula.counts(config.elements), *active_bits(fingerprint, config.thresholds)
    with torch.no_grad():
        logits = network(torch.tensor(sequences), *(torch.tensor(x).expand(70, -1) for x in given))
    chosen = log_probabilities(logits.numpy())[np.arange(70 * 8), sequences[:, 1:-1].ravel()]
    total = chosen.clip(UNLIKELIEST).reshape(70, 8).sum(axis=1)
    with ExitStack() as scope:
        context = run_alone(loaded.denoiser.condition(formula, fingerprint, scope))
        prefixes = Prefixes(loaded.prefix_cache, context, scope)
        np.testing.assert_allclose(run_alone(prefixes.log_likelihoods(sequences)), total, atol=1e-3)
    assert loaded.prefix_cache.slots.pages_in_use == loaded.denoiser.context_slots.pages_in_use == 0


@given(st.lists(st.integers(1, 300), min_size=1, max_size=5), st.integers(2, 62), st.booleans())
def test_tiles_hold_each_sequence_once_and_under_its_own_search(loaded, counts, positions, is_gpu):
    limits = BatchLimits.of(loaded.manifest, is_gpu)
    runs = lay_out(counts, positions, limits, threads=2)
    rows = np.concatenate([tiles.rows[tiles.is_real] for tiles in runs])
    assert rows.tolist() == list(range(sum(counts)))
    owner = np.repeat(np.arange(len(counts)), counts)
    for tiles in runs:
        assert (owner[tiles.rows] == tiles.search[:, None]).all()
        assert 2 <= tiles.rows.size <= limits.sequences


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40)), max_size=30))
def test_no_slot_is_lent_twice_and_growing_loses_nothing(steps):
    table = HostTable(1)
    pool = SlotPool([table], page_size=4)
    leases, held = [Lease(pool) for _ in range(3)], [[] for _ in range(3)]
    for who, count in steps:
        if count:
            slots = leases[who].take(count)
            table.write(slots, np.full((count, 1), who + 1))
            held[who] += slots.tolist()
        else:
            leases[who].release()
            held[who].clear()
        assert all((table.array[slots] == i + 1).all() for i, slots in enumerate(held))
    assert table.array[0] == 0
