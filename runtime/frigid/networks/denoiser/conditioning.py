"""The bits of a fingerprint, and the peaks, that the denoiser reads."""

from collections.abc import Sequence

import numpy as np

from frigid.arrays import Array, Floats, Ints
from frigid.backends.limits import MAX_BITS
from frigid.bundle.settings import PeakSettings
from frigid.networks.batching import stack
from frigid.networks.mist.inputs import Ion, mist_inputs


def active_bits(probabilities: Floats, thresholds: Sequence[float]) -> tuple[Ints, Ints]:
    """The likeliest bits that are on, and their levels. With none on, one bit of level 0."""
    levels = np.searchsorted(thresholds, probabilities, side="right")  # the thresholds reached
    count = np.clip(np.count_nonzero(levels), 1, MAX_BITS)
    bits = np.argsort(-probabilities, kind="stable")[:count]
    return bits, levels[bits]


def peak_inputs(ion: Ion | None, settings: PeakSettings) -> dict[str, Array]:
    """MIST's rows, padded to the most that there can be. Without an ion, all are padding."""
    rows = 1 + settings.max_fragments
    blank: dict[str, Array] = {
        "formulas": np.zeros((rows, len(settings.elements)), np.int64),
        "adducts": np.zeros(rows, np.int64),
        "intensity": np.zeros(rows, np.float32),
    }
    if ion is None:
        return blank
    own = {name: batch[0] for name, batch in mist_inputs([ion], settings).items()}
    return {name: both[0] for name, both in stack([own, blank]).items()}
