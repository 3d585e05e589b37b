"""Random changes that make one spectrum stand for many, and a simulated one like a measured one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from frigid.arrays import Ints
from frigid.chemistry.formula import Formula
from frigid_training.data.peak_tables import peak_table, rows_of, strongest
from frigid_training.data.spectra import Compound
from frigid_training.data.tables import Table, joined, on_device, take
from frigid_training.recipe import MistRecipe

_ROOT, _FRAGMENTS = slice(1), slice(1, None)
_MOST_MERGED = 8
_MEASURED_JITTER = 0.2  # the standard deviation of the log of an intensity
# How the validation spectra follow from their simulations. A peak of height h is measured at odds
# of (h / half) ** _ODDS_POWER, and then with a height of about h ** _HEIGHT_POWER.
_ODDS_POWER, _HEIGHT_POWER = 0.75, 0.5
_HALF_SEEN, _SIMULATED_JITTER = (0.02, 0.8), (0.4, 0.9)  # Each spectrum draws from these ranges.
_NEIGHBOURHOOD, _NEIGHBOURS = 30, 4  # Stray peaks come from spectra this near in the corpus.
_FURTHER_LOSSES = "H", "H2", "CH3", "CH4", "NH3", "H2O", "C2H2", "HCN", "CO", "C2H4"
_UNFORESEEN = 0.6  # the height of a stray or further broken peak, beside its source's


@dataclass(frozen=True)
class MeasuredSpectra:
    spectra: Table  # by compound, then by adduct
    compounds: Table  # the `first` and the `count` of each one's spectra
    alike: Table  # for each spectrum, the same of those that have its compound and adduct
    recipe: MistRecipe

    @classmethod
    def of(cls, compounds: Sequence[Compound], recipe: MistRecipe) -> Self:
        groups = [ions for compound in compounds for ions in compound.by_adduct()]
        sizes = [len(ions) for ions in groups]
        alike = {name: column.repeat(sizes) for name, column in _ranges(sizes).items()}
        return cls(
            peak_table([ion for ions in groups for ion in ions], recipe.network.peaks),
            on_device(_ranges([len(compound.spectra) for compound in compounds])),
            on_device(alike),
            recipe,
        )

    def varied(self, index: Tensor) -> Table:
        """For each compound one of its spectra, or some of them pooled."""
        first = _within(take(self.compounds, index), 1)[:, 0]
        chosen = _within(take(self.alike, first), _MOST_MERGED)
        is_merged = _uniform(index, 0, 1) < self.recipe.merged_share
        count = torch.where(is_merged, _uniform(index, 1, _MOST_MERGED), 1)
        is_used = torch.arange(_MOST_MERGED, device=index.device) < count
        fragments = _fragments(self.spectra, chosen, is_used)
        root, settings = _root(self.spectra, first), self.recipe.network.peaks
        fragments = rows_of(strongest(root, fragments, settings), _FRAGMENTS)
        return _thinned(root, fragments, _MEASURED_JITTER, self.recipe)


@dataclass(frozen=True)
class SimulatedSpectra:
    spectra: Table  # `versions` in a row for each molecule of the corpus
    versions: int
    recipe: MistRecipe

    def varied(self, index: Tensor) -> Table:
        """A simulation has many weak peaks, of which few are measured, and foresees not all."""
        rows = index * self.versions + torch.randint_like(index, self.versions)
        root, own = _root(self.spectra, rows), _fragments(self.spectra, rows[:, None])
        half_seen = _uniform(index, *np.log(_HALF_SEEN)).exp()
        kinds = (  # the peaks, their share and their height
            (own, 1.0, 1.0),
            (
                self._strays(rows, root),
                _uniform(index, 0, self.recipe.stray_peaks),
                _UNFORESEEN,
            ),
            (
                self._broken_further(own),
                _uniform(index, 0, self.recipe.further_losses),
                _UNFORESEEN,
            ),
        )
        parts = []
        for peaks, share, scale in kinds:
            odds = (peaks["intensity"] / half_seen) ** _ODDS_POWER
            is_seen = torch.rand_like(odds) < share * odds / (1 + odds)
            parts.append(
                peaks | {"intensity": is_seen * scale * peaks["intensity"] ** _HEIGHT_POWER}
            )
        jitter = _uniform(index, *_SIMULATED_JITTER)
        return _thinned(root, joined(parts, dim=1), jitter, self.recipe)

    def _strays(self, rows: Tensor, root: Table) -> Table:
        """The peaks of molecules of like formula that this one could have too."""
        reach = _NEIGHBOURHOOD * self.versions
        offsets = torch.randint(-reach, reach + 1, (len(rows), _NEIGHBOURS), device=rows.device)
        near = (rows[:, None] + offsets) % len(self.spectra["intensity"])
        peaks = _fragments(self.spectra, near, self.spectra["adducts"][near, 0] == root["adducts"])
        peaks["intensity"] *= (peaks["formulas"] <= root["formulas"]).all(-1)
        return peaks

    def _broken_further(self, peaks: Table) -> Table:
        """Each peak less one small molecule or radical, twice over."""
        peaks = joined([peaks, peaks], dim=1)
        drawn = torch.randint_like(peaks["adducts"], len(self._losses), dtype=torch.long)
        lost = self._losses[drawn]
        is_possible = (peaks["formulas"] >= lost).all(-1)
        formulas = peaks["formulas"] - lost * is_possible[..., None]
        return peaks | {"formulas": formulas, "intensity": peaks["intensity"] * is_possible}

    @cached_property
    def _losses(self) -> Tensor:
        elements = self.recipe.network.peaks.elements
        counts = [Formula.parse(loss).counts(elements) for loss in _FURTHER_LOSSES]
        return torch.from_numpy(np.array(counts)).to(self.spectra["formulas"])


def _ranges(sizes: Sequence[int]) -> dict[str, Ints]:
    return {"first": np.cumsum(sizes) - sizes, "count": np.array(sizes)}


def _within(ranges: Table, count: int) -> Tensor:
    """[ranges, count]: rows drawn from each range."""
    drawn = torch.randint(2**30, (len(ranges["first"]), count), device=ranges["first"].device)
    return ranges["first"][:, None] + drawn % ranges["count"][:, None]


def _uniform(index: Tensor, low: float, high: float) -> Tensor:
    """[spectra, 1]."""
    return torch.empty(len(index), 1, device=index.device).uniform_(low, high)


def _root(spectra: Table, rows: Tensor) -> Table:
    return take(rows_of(spectra, _ROOT), rows)


def _fragments(spectra: Table, chosen: Tensor, is_used: Tensor | None = None) -> Table:
    """The fragments of several spectra, [batch, spectra], side by side."""
    found = take(rows_of(spectra, _FRAGMENTS), chosen)
    found["intensity"] = found["intensity"].float()
    if is_used is not None:
        found["intensity"] *= is_used[..., None]
    return {name: column.flatten(1, 2) for name, column in found.items()}


def _thinned(root: Table, fragments: Table, jitter: Tensor | float, recipe: MistRecipe) -> Table:
    """Drop some fragments, and change the heights of the others."""
    height = fragments["intensity"]
    stays = torch.rand_like(height) >= recipe.peak_dropout
    height = stays * height * (torch.randn_like(height) * jitter).exp()
    height /= height.amax(dim=1, keepdim=True).clamp(min=1e-9)
    return strongest(root, fragments | {"intensity": height}, recipe.network.peaks)
