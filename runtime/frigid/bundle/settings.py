"""What a manifest says of each network."""

import math

import msgspec


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Typed and immutable. Decoding names any key that is unknown, missing or of the wrong type."""


class PeakSettings(Settings, frozen=True):
    elements: tuple[str, ...]
    adducts: tuple[str, ...]
    max_peaks: int
    max_fragments: int
    tolerance_ppm: float
    bare_fragments: bool  # Fragments may also have shed the adduct, and carry only a proton.
    merge_fragments: bool  # Peaks of one sub-formula share a row.


class DenoiserSettings(Settings, frozen=True):
    elements: tuple[str, ...]
    thresholds: tuple[float, ...]
    max_length: int
    # What a slot holds: keys and values for each layer that reads it, heads, and a head's size.
    context: tuple[int, int, int]  # of cross-attention
    kv_cache: tuple[int, int, int] | None  # Set if a revealed prefix need be computed only once.
    predicts_next: bool = False  # A revealed token gives the next one's logits, without a mask.
    peaks: PeakSettings | None = None  # Set if it reads the strongest peaks beside the bits.

    @property
    def peak_rows(self) -> int:
        return 1 + self.peaks.max_fragments if self.peaks else 0

    @property
    def window(self) -> tuple[int, ...]:
        """The positions that one step with a KV cache computes, counted from the first mask."""
        return (-1,) if self.predicts_next else (-1, 0)

    @property
    def context_width(self) -> int:
        return math.prod(self.context)

    @property
    def cache_width(self) -> int:
        return math.prod(self.kv_cache) if self.kv_cache else 0


class IcebergSettings(Settings, frozen=True):
    elements: tuple[str, ...]
    adducts: tuple[str, ...]
    instruments: tuple[str, ...]  # Any other counts as "Unknown" or, without that, as the first.
    max_fragments: int
    walk_steps: int
    bins: int | None = None  # up to m/z 1500. Without any, ions of one formula share a peak.
    # Ours. The graph network reads the whole molecule and not each fragment, which is some fifty
    # times less work. A fragment is then described by its atoms and by both ends of its cut bonds.
    encode_once: bool = False
