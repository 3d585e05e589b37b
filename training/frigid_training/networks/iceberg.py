"""ICEBERG: a generator that says which atoms a fragment loses, and a model of ions' intensities."""

import zlib
from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from frigid.arrays import Array
from frigid.bundle.settings import IcebergSettings, Settings
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.formula import valence
from frigid.networks.batching import BatchedGraph
from frigid.networks.iceberg import network as host
from frigid.networks.iceberg.inputs import intensity_walk_steps
from frigid.networks.iceberg.molecule import FEATURES, HINTS
from frigid.networks.iceberg.settings import IONS, MAX_SHIFT
from frigid_training.networks.as_graph import TorchGraph
from frigid_training.networks.attention import SetLayer, hide

VIEWS = 3  # of a fragment under `encode_once`: its atoms, and either end of its cut bonds
DISTANCES = 4  # bonds over which an atom is told of the cuts, under `encode_once`
_ADDUCT_FLAGS = 8
_ENERGY_WAVES = 32
_COUNT_WAVES = 8
_MAX_COUNT = 254
_ION_WIDTH = 8
_MOLECULES_PER_RUN = 16
_FAINT = -3.0  # the logit that most outputs should start from


class GeneratorConfig(Settings, frozen=True):
    width: int
    steps: int  # of the graph network
    dropout: float


class IntensityConfig(GeneratorConfig, frozen=True):
    layers: int
    heads: int
    feed_forward: int
    mlp_layers: int = 1  # between a fragment's description and the transformer
    ion_slots: int = 0  # Ours: the size of the table in `IonMemory`, or 0 for none.


class IcebergConfig(Settings, frozen=True):
    settings: IcebergSettings
    generator: GeneratorConfig
    intensity: IntensityConfig


def gather_rows(table: Tensor, index: Tensor) -> Tensor:
    """Look up [batch, a, b] indices, each in its own [batch, rows, width] table."""
    first = torch.arange(table.shape[0], device=index.device) * table.shape[1]
    return nn.functional.embedding(index + first[:, None, None], table.flatten(0, 1))


def describe_fragments(
    inside: Tensor,  # [batch, fragments, atoms]: whether each fragment holds each atom
    bonded: Tensor,  # [batch, atoms, atoms]
    counts: Tensor,  # [batch, atoms, elements], each atom with its hydrogens
    **others: Tensor,
) -> dict[str, Tensor]:
    """The encoder's inputs under `encode_once`. They are many times larger than what they follow
    from, so they are computed here and not sent to the device."""
    inside, bonded = inside.float(), bonded.float()
    outside = 1 - inside
    mean = inside / inside.sum(-1, keepdim=True).clamp(min=1)
    pools = torch.stack([mean, outside @ bonded * inside, inside @ bonded * outside], dim=2)
    return others | {"pools": pools, "formulas": (inside @ counts.float()).long()}


def distances_to_cuts(inside: Tensor, bonded: Tensor) -> Tensor:
    """[batch, fragments, atoms, DISTANCES]: the walks of each length from a cut to each atom."""
    inside, bonded = inside.float(), bonded.float()
    walks = [1 - inside]
    for _ in range(DISTANCES):
        walks.append(walks[-1] @ bonded * inside)
    return (1 + torch.stack(walks[1:], dim=-1)).log()


class FragmentEncoder(nn.Module):
    """A gated graph network, and from it a description of each fragment."""

    adducts: Tensor  # [adducts, one-hot + flags]
    periods: Tensor
    counts: Tensor  # [counts, waves]
    broken: Tensor
    instruments: Tensor

    def __init__(self, settings: IcebergSettings, config: GeneratorConfig, walk_steps: int) -> None:
        super().__init__()
        self.steps, self.encode_once = config.steps, settings.encode_once
        charges = torch.tensor([parse_adduct(name).charge for name in settings.adducts])
        flags = torch.eye(_ADDUCT_FLAGS)[(charges < 0).long()]
        self.register_buffer("adducts", torch.cat([torch.eye(len(charges)), flags], dim=1))
        turns = torch.arange(_MAX_COUNT + 1.0)[:, None] / 2 ** (torch.arange(_COUNT_WAVES) + 2)
        for name, table in {
            "periods": 10_000 ** (torch.arange(_ENERGY_WAVES) / _ENERGY_WAVES),
            "counts": (2 * torch.pi * turns.double()).sin().abs().float(),
            "broken": torch.eye(MAX_SHIFT + 1),
            "instruments": torch.eye(len(settings.instruments)),
        }.items():
            self.register_buffer(name, table, persistent=False)

        width, elements = config.width, len(settings.elements)
        condition = self.adducts.shape[1] + 2 * _ENERGY_WAVES + len(settings.instruments)
        self.atom_features = elements + FEATURES + walk_steps + HINTS * self.encode_once
        self.project = nn.Linear(self.atom_features + condition, width)
        self.message = nn.Linear(width, 3 * width)  # one for each bond order
        self.input_gates, self.state_gates = (nn.Linear(width, 3 * width) for _ in range(2))
        self.size = 2 * width + MAX_SHIFT + 1 + 2 * elements * _COUNT_WAVES
        self.size += ((VIEWS - 1) * width + condition) * self.encode_once

    def forward(
        self,
        atoms: Tensor,  # [batch, rows, features]
        neighbours: Tensor,  # [batch, rows, neighbours]
        pools: Tensor,  # [batch, fragments, views, rows]; the first fragment is the molecule
        formulas: Tensor,  # [batch, fragments, elements]
        broken: Tensor,  # [batch, fragments]
        adduct: Tensor,  # [batch]
        energy: Tensor,  # [batch]; negative if unknown
        instrument: Tensor,  # [batch]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The rows' states, and each fragment's mean state and description [..., self.size]."""
        angles = energy[:, None] / self.periods
        waves = torch.cat([angles.sin(), angles.cos()], dim=1) * (energy[:, None] >= 0)
        ion, machine = (
            self.adducts.index_select(0, adduct),
            self.instruments.index_select(0, instrument),
        )
        condition = torch.cat([ion, waves, machine], dim=1)[:, None]
        h = self.project(torch.cat([atoms, condition.expand(-1, atoms.shape[1], -1)], dim=-1))
        for _ in range(self.steps):
            h = self._step(h, neighbours)

        views = (pools.flatten(1, 2) @ h).reshape(*pools.shape[:3], h.shape[2])
        mean = views[:, :, 0]
        whole = mean[:, :1].expand_as(mean)
        both = torch.cat([formulas, formulas[:, :1] - formulas], dim=-1).clamp(max=_MAX_COUNT)
        parts = [
            whole,
            whole - mean,
            nn.functional.embedding(broken.clamp(max=MAX_SHIFT), self.broken),
            nn.functional.embedding(both, self.counts).flatten(2),
        ]
        if self.encode_once:
            parts += [views[:, :, 1:].flatten(2), condition.expand(-1, mean.shape[1], -1)]
        return h, mean, torch.cat(parts, dim=-1)

    def _step(self, h: Tensor, neighbours: Tensor) -> Tensor:
        sent = self.message(h).reshape(h.shape[0], -1, h.shape[2])
        sent = torch.cat([torch.zeros_like(sent[:, :1]), sent], dim=1)
        reset, update, new = self.input_gates(gather_rows(sent, neighbours).sum(2)).chunk(3, -1)
        own_reset, own_update, own_new = self.state_gates(h).chunk(3, -1)
        new = (new + (reset + own_reset).sigmoid() * own_new).tanh()
        state: Tensor = new + (update + own_update).sigmoid() * (h - new)
        return state


class Generator(nn.Module):
    def __init__(self, settings: IcebergSettings, config: GeneratorConfig) -> None:
        super().__init__()
        self.encoder = FragmentEncoder(settings, config, settings.walk_steps)
        self.from_fragment = nn.Linear(self.encoder.size, config.width)
        self.from_atom = nn.Linear(config.width, config.width, bias=False)
        if settings.encode_once:
            self.from_cuts = nn.Linear(DISTANCES, config.width, bias=False)
        self.drop = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.width, 1)
        nn.init.constant_(self.head.bias, _FAINT)

    def forward(self, **given: Tensor) -> Tensor:
        """[batch, fragments, atoms]: the logit of losing each atom."""
        if self.encoder.encode_once:
            h, _, description = self.encoder(**describe_fragments(**given))
            cuts = distances_to_cuts(given["inside"], given["bonded"])
            y = self.from_atom(h)[:, None] + self.from_cuts(cuts)
        else:
            rows = given.pop("rows")  # [batch, fragments, atoms]: where the encoder has each atom
            h, _, description = self.encoder(**given)
            y = gather_rows(self.from_atom(h), rows)
        y = y + self.from_fragment(description)[:, :, None]
        logits: Tensor = self.head(self.drop(y.relu())).squeeze(-1)
        return logits


class IonMemory(nn.Module):
    """What is known of an ion by its formula alone: that C7H7+ is stable, or CO easily lost.

    The formula and the unsaturation of the ion, and of the loss that leaves it, each pick a vector.
    Every key is linear in the counts, so a fragment's 26 ions cost one sum.
    """

    keys: Tensor  # [elements, 2]: a hash, and the unsaturation
    ions: Tensor  # [adducts, IONS, 2]: what hydrogens and adduct add to a fragment's keys
    offsets: Tensor  # [adducts, 4]

    def __init__(self, settings: IcebergSettings, config: IntensityConfig) -> None:
        super().__init__()

        def keys(element: str) -> list[int]:
            return [zlib.crc32(element.encode()) % config.ion_slots, valence(element) - 2]

        adducts = [parse_adduct(name) for name in settings.adducts]
        gained = torch.stack(
            [sum((n * torch.tensor(keys(e)) for e, n in a.change), torch.zeros(2)) for a in adducts]
        ).long()
        shift = torch.arange(-MAX_SHIFT, MAX_SHIFT + 1)[:, None] * torch.tensor(keys("H"))
        ions = torch.cat([gained[:, None] + shift, shift.expand(len(adducts), -1, -1)], dim=1)
        places = (torch.arange(4) + torch.tensor([[4 * (a.charge < 0)] for a in adducts])) / 8
        offsets = (places * config.ion_slots).long() + nn.functional.pad(gained, (2, 0))
        self.register_buffer("keys", torch.tensor([keys(e) for e in settings.elements]))
        self.register_buffer("ions", ions)
        self.register_buffer("offsets", offsets)
        self.table = nn.Embedding(config.ion_slots, _ION_WIDTH)
        self.query = nn.Linear(config.width, 2 * _ION_WIDTH)
        nn.init.normal_(self.table.weight, std=0.02)

    def forward(self, y: Tensor, formulas: Tensor, adduct: Tensor) -> Tensor:
        """[batch, fragments, IONS, 2]: a term for each of the intensity model's outputs."""
        own = (formulas[..., None] * self.keys).sum(2)[:, :, None]
        ion = own + self.ions.index_select(0, adduct)[:, None]
        keys = torch.cat([ion, own[:, :1] - ion], dim=-1)
        keys = keys + self.offsets.index_select(0, adduct)[:, None, None]
        known = self.table(keys % self.table.num_embeddings).sum(3)
        terms: Tensor = known @ torch.unflatten(self.query(y), -1, (_ION_WIDTH, 2))
        return terms


class Intensity(nn.Module):
    def __init__(self, settings: IcebergSettings, config: IntensityConfig) -> None:
        super().__init__()
        self.encoder = FragmentEncoder(settings, config, intensity_walk_steps(settings))
        self.from_fragment = nn.Linear(self.encoder.size, config.width)
        self.from_mean = nn.Linear(config.width, config.width, bias=False)
        self.hidden = nn.ModuleList(
            nn.Linear(config.width, config.width) for _ in range(config.mlp_layers - 1)
        )
        self.mix = nn.Linear(config.width, config.width)
        self.drop = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(
            SetLayer(config.width, config.heads, config.feed_forward, config.dropout)
            for _ in range(config.layers)
        )
        self.value, self.attention = (nn.Linear(config.width, IONS) for _ in range(2))
        nn.init.constant_(self.value.bias, _FAINT)
        self.memory = IonMemory(settings, config) if config.ion_slots else None

    def forward(self, **fragments: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, fragments, IONS] each: an ion's logit, and its claim on the peak."""
        if self.encoder.encode_once:
            fragments = describe_fragments(**fragments)
        _, mean, description = self.encoder(**fragments)
        y = self.drop((self.from_fragment(description) + self.from_mean(mean)).relu())
        for hidden in self.hidden:
            y = y + self.drop(hidden(y).relu())
        y = self.mix(y)
        padding = hide(fragments["formulas"].sum(-1)[:, None] == 0)
        for layer in self.layers:
            y = layer(y, padding)
        if self.memory is None:
            return self.value(y), self.attention(y)
        known = self.memory(y, fragments["formulas"], fragments["adduct"])
        return self.value(y) + known[..., 0], self.attention(y) + known[..., 1]


class Iceberg(nn.Module):
    def __init__(self, config: IcebergConfig) -> None:
        super().__init__()
        self.config = config
        self.generator = Generator(config.settings, config.generator)
        self.intensity = Intensity(config.settings, config.intensity)

    @classmethod
    def of_arrays(cls, config: IcebergConfig, arrays: Mapping[str, Array]) -> Self:
        made = cls(config).eval()
        made.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return made

    def arrays(self) -> dict[str, Array]:
        """The weights as arrays. Unlike tensors, they hash by value, as the cache of data needs."""
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def hosted(self, molecules_per_run: int = _MOLECULES_PER_RUN) -> host.Iceberg:
        """The runtime's simulator, with these networks in place of its graphs."""
        generator = TorchGraph(self.generator, ("logits",))
        intensity = TorchGraph(self.intensity, ("values", "attention"))
        return host.Iceberg(
            BatchedGraph(generator, molecules_per_run),
            BatchedGraph(intensity, molecules_per_run),
            self.config.settings,
        )
