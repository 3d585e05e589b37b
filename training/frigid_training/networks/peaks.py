"""The peaks of a spectrum as rows that the denoiser attends to."""

import math

import torch
from torch import Tensor, nn

from frigid.bundle.settings import PeakSettings

_PERIODS = 4, 11, 37  # atoms


class CountWaves(nn.Module):
    """Sines and cosines of atom counts, so that attention can tell when two formulas are equal."""

    SIZE = 2 * len(_PERIODS)  # for each element
    rates: Tensor
    phases: Tensor

    def __init__(self) -> None:
        super().__init__()
        rates = 2 * math.pi / torch.tensor(_PERIODS).repeat(2)
        phases = torch.tensor([0, math.pi / 2]).repeat_interleave(len(_PERIODS))
        self.register_buffer("rates", rates, persistent=False)
        self.register_buffer("phases", phases, persistent=False)

    def forward(self, counts: Tensor) -> Tensor:
        return (counts[..., None] * self.rates + self.phases).sin().flatten(-2)


class PeakEncoder(nn.Module):
    def __init__(self, settings: PeakSettings, width: int) -> None:
        super().__init__()
        self.waves = CountWaves()
        features = 2 * len(settings.elements) * (CountWaves.SIZE + 2) + 2
        self.project = nn.Linear(features, 2 * width)
        self.adduct = nn.Embedding(len(settings.adducts), 2 * width)
        self.mix = nn.Sequential(
            nn.GELU(),
            nn.Linear(2 * width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.LayerNorm(width),
        )

    def forward(
        self,
        formulas: Tensor,  # [batch, rows, elements]; row 0 is the whole molecule
        adducts: Tensor,  # [batch, rows]
        intensity: Tensor,  # [batch, rows]
    ) -> Tensor:  # [batch, rows, width]
        counts = torch.cat([formulas, formulas[:, :1] - formulas], dim=-1).float()
        height = intensity[..., None]
        features = [self.waves(counts), counts / 8, counts.clamp(max=1), height, height.sqrt()]
        rows: Tensor = self.mix(self.project(torch.cat(features, dim=-1)) + self.adduct(adducts))
        return rows
