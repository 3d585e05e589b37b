"""What the host must know of a pair of ICEBERG networks."""

from frigid.settings import Settings

DEPTH = 3  # atoms removed on the way to a fragment
MAX_SHIFT = 6  # hydrogens that a fragment can gain or lose
SHIFTS = 2 * MAX_SHIFT + 1
IONS = 2 * SHIFTS  # of each fragment: with the adduct, then with only its charge
UNKNOWN_ENERGY = -1.0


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
