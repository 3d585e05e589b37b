"""TensorRT engines: the shapes that they cover, and the cache that they live in."""

import hashlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Self

import msgspec

from frigid import bundle as files
from frigid.backends import format1
from frigid.backends.device import gpu_name
from frigid.backends.limits import GPU_TILE_ROWS, MAX_BITS, MAX_NEIGHBOURS, BatchLimits
from frigid.bundle import Bundle, Manifest
from frigid.bundle.settings import Settings
from frigid.errors import BackendError
from frigid.files import cache_folder, replacing

Profile = dict[str, tuple[int, int, int]]  # the least, usual and largest size of each named axis

_MOST_ELEMENTS = 2**31 - 1  # in one tensor
_GET_TENSORRT = (
    'pip install "frigid-ms[tensorrt]", or "frigid-ms[tensorrt-rtx]" for an RTX 30 or later'
)
_REMEDY = "build it with `make engines BUNDLE=...`, or `python -m frigid_export.engines`"


def tensorrt_library() -> ModuleType:
    """TensorRT or, without it, TensorRT-RTX. They have one interface."""
    for name in filter(find_spec, ("tensorrt", "tensorrt_rtx")):
        try:
            return import_module(name)
        except (ImportError, OSError) as error:
            raise BackendError(f"{name} is installed but does not load ({error})") from None
    raise BackendError(f"TensorRT is not installed: {_GET_TENSORRT}")


def is_rtx(library: ModuleType) -> bool:
    return library.__name__ == "tensorrt_rtx"


def profile(manifest: Manifest, name: str) -> Profile:
    limits, denoiser = BatchLimits.of(manifest, is_gpu=True), manifest.denoiser
    sizes = {"batch": (limits.spectra,) * 2}
    if name == files.MIST:
        sizes["rows"] = (manifest.peaks.max_fragments + 1,) * 2
    elif name == files.CONDITIONER:
        sizes["bits"] = 64, MAX_BITS
    elif name == files.STEP and manifest.format == 1:
        return format1.step_profile(denoiser)
    elif name == files.STEP:
        length, tiles = limits.padded_keys(denoiser.max_length), limits.sequences // GPU_TILE_ROWS
        keys = limits.padded_keys(len(denoiser.elements) + denoiser.peak_rows + MAX_BITS)
        sizes = {
            "tiles": (tiles, tiles),
            "tile_rows": (GPU_TILE_ROWS, GPU_TILE_ROWS),
            "length": (min(48, length), length),
            "slots": (len(denoiser.window) if denoiser.kv_cache else min(48, length), length),
            "wanted": (GPU_TILE_ROWS, GPU_TILE_ROWS * length),
            "context_keys": (keys // 2, keys),
            "past": (length // 2, length),
            "context_slots": _table_sizes(denoiser.context_width),
            "cache_slots": _table_sizes(denoiser.cache_width),
        }
    elif manifest.iceberg:
        atoms, fragments = manifest.max_heavy_atoms, manifest.iceberg.max_fragments
        encoded, usual = 1 if manifest.iceberg.encode_once else fragments, min(24, atoms)
        sizes = {
            "batch": (limits.molecules,) * 2,
            "fragments": (fragments,) * 2,
            "atoms": (usual, atoms),
            "rows": (encoded * usual, encoded * atoms),
            "neighbours": (3, MAX_NEIGHBOURS),
        }
    return {axis: (1, *size) for axis, size in sizes.items()}


def _table_sizes(width: int) -> tuple[int, int]:
    most = _MOST_ELEMENTS // max(width, 1)
    return most // 16, most


class Engine(Settings, frozen=True):
    """Everything that decides whether a built engine can be used."""

    graph: str  # its file's name
    checksum: str
    precision: str
    library: str
    gpu: str
    profile: Profile

    @classmethod
    def of(cls, bundle: Bundle, name: str, precision: str, library: ModuleType) -> Self:
        gpu = "any RTX" if is_rtx(library) else gpu_name()  # RTX finishes its build on loading.
        manifest, version = bundle.manifest, f"{library.__name__} {library.__version__}"
        return cls(name, manifest.files[name], precision, version, gpu, profile(manifest, name))

    @property
    def path(self) -> Path:
        key = hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]
        return cache_folder("engines") / f"{self._family}-{key}.plan"

    @property
    def _family(self) -> str:
        return f"{Path(self.graph).stem}-{self.checksum[:16]}-{self.precision}"

    def write(self, plan: bytes) -> None:
        with replacing(self.path) as scratch:
            scratch.write_bytes(self._header(plan) + plan)

    def read(self) -> bytes:
        if not self.path.is_file():
            for stale in sorted(self.path.parent.glob(f"{self._family}-*.plan")):
                raise BackendError(
                    f"{stale} is stale, as it was not built with {self.library} for {self.gpu} "
                    f"and this bundle's limits: {_REMEDY}"
                )
            raise BackendError(f"there is no {self.precision} engine for {self.graph}: {_REMEDY}")
        with self.path.open("rb") as file:
            header, plan = file.readline(), file.read()
        if header != self._header(plan):
            raise BackendError(f"{self.path} is cut off or damaged: {_REMEDY}")
        return plan

    def _header(self, plan: bytes) -> bytes:
        return msgspec.json.encode([self, hashlib.sha256(plan).hexdigest()]) + b"\n"
