"""A bundle: the folder that holds everything particular to one trained model."""

import hashlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import msgspec

from frigid.errors import BundleError
from frigid.iceberg.settings import IcebergSettings
from frigid.mist.peaks import PeakSettings
from frigid.settings import Settings

FORMAT = 1
MANIFEST = "manifest.json"
MIST, CONDITIONER, STEP, STEP_INT8 = "mist.onnx", "conditioner.onnx", "step.onnx", "step.int8.onnx"
VOCABULARY, LEXICON, LENGTH = "vocabulary.json", "lexicon.npy", "length.npz"
GENERATOR, INTENSITY = "generator.onnx", "intensity.onnx"
FORMULAS, KNOWN_ANSWERS = "formulas.npz", "known-answers.npz"
_REQUIRED = (MIST, CONDITIONER, STEP, VOCABULARY, LEXICON, LENGTH, FORMULAS, KNOWN_ANSWERS)
_REMEDY = "copy the bundle again, or make it with `make export`"


class DenoiserSettings(Settings, frozen=True):
    elements: tuple[str, ...]
    thresholds: tuple[float, ...]
    max_length: int
    # Set if a revealed prefix need be computed only once: 2 * layers, key heads, head size.
    memory: tuple[int, int, int] | None


class Manifest(Settings, frozen=True):
    format: int
    name: str
    licence: str
    provenance: dict[str, str | dict[str, float]]
    max_heavy_atoms: int
    peaks: PeakSettings
    threshold: float  # A bit counts as predicted from this probability on.
    denoiser: DenoiserSettings
    files: dict[str, str]  # SHA-256 by name
    iceberg: IcebergSettings | None = None

    @property
    def label(self) -> str:
        """The name, and a checksum that tells it from another bundle of that name."""
        return f"{self.name} {hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:12]}"


class _Versioned(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | PathLike[str] | None = None) -> Self:
        """Read the manifest and check every file against it. The default is the starter."""
        folder = _starter() if folder is None else Path(folder)
        manifest = _read_manifest(folder / MANIFEST)
        simulator = (GENERATOR, INTENSITY) if manifest.iceberg else ()
        for name in {*_REQUIRED, *simulator, *manifest.files}:
            if not (folder / name).is_file():
                raise BundleError(f"{folder / name} is missing: {_REMEDY}")
            if checksum(folder / name) != manifest.files.get(name):
                raise BundleError(f"{folder / name} does not match its checksum: {_REMEDY}")
        return cls(folder, manifest)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise BundleError(f"{path.parent} is not a bundle: give the folder that holds {MANIFEST}")
    content = path.read_bytes()
    try:
        if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
            raise BundleError(
                f"{path.parent} has format {found}, and this release reads up to {FORMAT}: "
                "upgrade frigid-ms"
            )
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise BundleError(f"{path} is damaged ({error}): {_REMEDY}") from None


def _starter() -> Path:
    """A wheel holds the starter inside the package; a checkout, under bundles/."""
    package = Path(__file__).parent
    packaged = package / "starter"
    return packaged if packaged.is_dir() else package.parents[1] / "bundles" / "starter"
