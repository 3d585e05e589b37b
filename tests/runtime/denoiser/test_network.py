from concurrent.futures import ThreadPoolExecutor

import numpy as np

from frigid.backends import open_backend
from frigid.bundle import Bundle
from frigid.chemistry.formula import Formula
from frigid.denoiser.network import Prefixes
from frigid.model import Model


def test_remembered_prefixes_give_what_whole_sequences_give():
    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(2) as workers:
        model = Model.load(Bundle.open(), open_backend("cpu"), "fp32", workers)
        conditioned = model.denoiser.condition(Formula.parse("C6H7NO"), rng.random(4096) ** 200)
        prefixes = Prefixes(conditioned, np.array([10]), most=70)
        for position in range(1, 9):
            wanted = np.broadcast_to(np.arange(10) == position, prefixes.tokens.shape)
            whole = conditioned.predict(prefixes.tokens, wanted)
            np.testing.assert_allclose(prefixes.predict(), whole, atol=2e-3)
            prefixes.grow(rng.integers(len(whole), size=70), rng.integers(5, 30, size=70))
