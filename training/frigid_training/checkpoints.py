"""What training hands to export: settings and averaged weights, readable without running code.

A bundle holds these files too, and its graphs read their weights from them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import safetensors.torch
import torch
from torch import nn

from frigid import bundle
from frigid.bundle import format1
from frigid.bundle.settings import Settings
from frigid.errors import InputError
from frigid.files import replacing
from frigid.formula.prior import FormulaModel
from frigid.networks.denoiser.length import LengthModel
from frigid.scoring.structure_prior import StructurePrior
from frigid_training.networks.denoiser import Denoiser
from frigid_training.networks.iceberg import Iceberg, IcebergConfig
from frigid_training.networks.layers import DenoiserConfig
from frigid_training.networks.mist import Mist, MistConfig

FORMAT = 2
MIST, DENOISER, ICEBERG = (bundle.WEIGHTS[name] for name in ("mist", "denoiser", "iceberg"))
LENGTH, FORMULAS, STRUCTURE_PRIOR = bundle.LENGTH, bundle.FORMULAS, bundle.STRUCTURE_PRIOR
_IN_FORMAT_1 = {
    MIST: "mist.pt",
    DENOISER: "denoiser.pt",
    ICEBERG: "iceberg.pt",
    STRUCTURE_PRIOR: format1.STRUCTURE_PRIOR,
}


class Origin(Settings, frozen=True):
    recipe: str
    licence: str
    training: dict[str, float]  # steps, examples, seconds and core seconds


class MistHeader(Settings, frozen=True):
    config: MistConfig
    threshold: float  # the best for Tanimoto similarity on the validation compounds
    origin: Origin


class DenoiserHeader(Settings, frozen=True):
    config: DenoiserConfig
    tokens: tuple[str, ...]
    max_heavy_atoms: int
    origin: Origin


class IcebergHeader(Settings, frozen=True):
    config: IcebergConfig
    origin: Origin


Header = TypeVar("Header", bound=Settings)


def save(path: Path, header: Settings, network: nn.Module) -> None:
    """Parameters are rounded to float16, which halves the checkpoint and the bundle."""
    weights = network.state_dict() | {k: v.detach().half() for k, v in network.named_parameters()}
    about = msgspec.json.encode({"format": FORMAT, "header": header}).decode()
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in weights.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {"frigid": about}))


def find(folder: Path, name: str) -> Path:
    """Where the folder has that file, be it of today's format or of format 1."""
    earlier = folder / _IN_FORMAT_1.get(name, name)
    return earlier if earlier.exists() and not (folder / name).exists() else folder / name


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    if not path.is_file():
        raise InputError(f"{path} is missing: make it with `make train`")
    try:
        yield path
    except InputError:
        raise
    except Exception as error:  # Zip, pickle, torch and numpy each have errors of their own.
        raise InputError(f"{path} is damaged or not ours: copy it again, or retrain") from error


def _read(path: Path, kind: type[Header]) -> tuple[Header, dict[str, Any]]:
    with _reading(path):
        if path.suffix == ".pt":
            content = torch.load(path, map_location="cpu", weights_only=True)
        else:
            with safetensors.safe_open(path, "pt") as file:
                content = msgspec.json.decode(file.metadata()["frigid"])
            content["weights"] = safetensors.torch.load_file(path)
        if content["format"] > FORMAT:
            raise InputError(f"{path} comes from a newer release: upgrade frigid-ms")
        return msgspec.convert(content["header"], kind), content["weights"]


def load_length(folder: Path) -> LengthModel:
    with _reading(folder / LENGTH) as path:
        return LengthModel.load(path)


def load_formulas(folder: Path) -> FormulaModel:
    with _reading(folder / FORMULAS) as path:
        return FormulaModel.load(path)


def load_structure_prior(folder: Path) -> StructurePrior:
    with _reading(find(folder, STRUCTURE_PRIOR)) as path:
        return StructurePrior.load(path)


def load_mist(folder: Path) -> tuple[Mist, MistHeader]:
    header, weights = _read(find(folder, MIST), MistHeader)
    network = Mist(header.config)
    network.load_state_dict(weights)
    return network.eval(), header


def load_denoiser(folder: Path) -> tuple[Denoiser, DenoiserHeader]:
    header, weights = _read(find(folder, DENOISER), DenoiserHeader)
    network = Denoiser(header.config, header.tokens)
    network.load_state_dict(weights)
    return network.eval(), header


def load_iceberg(folder: Path) -> tuple[Iceberg, IcebergHeader]:
    header, weights = _read(find(folder, ICEBERG), IcebergHeader)
    network = Iceberg(header.config)
    network.load_state_dict(weights)
    return network.eval(), header
