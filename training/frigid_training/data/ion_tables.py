"""The runtime's `Ions` for a whole batch of fragmented molecules, and the peaks that they give."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from frigid.bundle.settings import IcebergSettings, PeakSettings
from frigid.chemistry.adducts import adduct_index, bare_ion, parse_adduct
from frigid.chemistry.formula import valence
from frigid.chemistry.mass import TOLERANCE_FLOOR_MZ, TOLERANCE_PPM, element_masses
from frigid.networks.iceberg.ions import HAS_ADDUCT, SHIFT, added_masses
from frigid.networks.iceberg.settings import IONS
from frigid_training.data.peak_tables import stored, strongest
from frigid_training.data.tables import Table, gather, on_device, take

_SAME_MZ = 1e-8  # Da
_WEAKEST = 0.01  # of the base peak, on the square-root scale


@dataclass(frozen=True)
class Bins:
    """Ions of one formula share a bin. Bin 0 takes the ions that cannot be."""

    formulas: Tensor  # [batch, fragments, elements]
    of_ion: Tensor  # [batch, fragments, IONS]
    mz: Tensor  # [batch, bins], rising

    def heights_of(self, mz: Tensor, intensity: Tensor) -> Tensor:
        """[batch, bins]: the strongest of these peaks at each bin."""
        mz = mz.double()
        nearest = torch.searchsorted((self.mz[:, 1:] + self.mz[:, :-1]) / 2, mz)
        tolerance = TOLERANCE_PPM * 1e-6 * mz.clamp(min=TOLERANCE_FLOOR_MZ)
        matched = intensity * ((self.mz.gather(1, nearest) - mz).abs() <= tolerance)
        return matched.new_zeros(self.mz.shape).scatter_reduce_(1, nearest, matched, "amax")


@dataclass(frozen=True)
class IonRules:
    settings: IcebergSettings
    elements: Table
    kinds: Table  # of ion
    adducts: Table

    @classmethod
    def of(cls, settings: IcebergSettings) -> Self:
        symbols, adducts = settings.elements, [parse_adduct(name) for name in settings.adducts]
        elements = {
            "mass": element_masses(symbols),
            "is_hydrogen": np.array(symbols) == "H",
            "unsaturation": np.array([valence(symbol) - 2 for symbol in symbols]),
        }
        of_adducts = {
            "added": [added_masses(adduct) for adduct in adducts],
            "gained": [adduct.counts(symbols) for adduct in adducts],
            "charge": [adduct.charge for adduct in adducts],
            "is_cation": [adduct.is_cation for adduct in adducts],
            "has_metal": [not set(dict(adduct.change)) <= set(symbols) for adduct in adducts],
        }
        return cls(
            settings,
            on_device(elements),
            on_device({"shift": SHIFT, "has_adduct": HAS_ADDUCT}),
            on_device({name: np.array(column) for name, column in of_adducts.items()}),
        )

    def bins(self, batch: Table) -> Bins:
        formulas, shift = batch["inside"].double() @ batch["counts"].double(), self.kinds["shift"]
        hydrogens = formulas[..., self.settings.elements.index("H"), None]
        masses = formulas @ self.elements["mass"][:, None]
        can_be = (shift.abs() <= batch["broken"][..., None]) & (hydrogens >= -shift) & (masses > 0)
        mz = can_be * (masses + self.adducts["added"][batch["adduct"], None])
        rising, order = mz.flatten(1).sort()
        numbers = (rising.diff(prepend=torch.zeros_like(rising[:, :1])) > _SAME_MZ).cumsum(1)
        of_bin = rising.new_full((len(mz), 1 + rising.shape[1]), torch.inf)
        of_bin[:, 0] = 0
        of_ion = torch.empty_like(numbers).scatter_(1, order, numbers).view(mz.shape)
        return Bins(formulas.long(), of_ion, of_bin.scatter_(1, numbers, rising))

    def as_read(
        self, adduct: Tensor, bins: Bins, chosen: Tensor, heights: Tensor, settings: PeakSettings
    ) -> Table:
        """The `chosen` bins as MIST would read their peaks: less the adduct, or less a proton."""
        ions = torch.arange(bins.of_ion[0].numel(), device=chosen.device).expand(len(chosen), -1)
        members = torch.zeros_like(bins.mz, dtype=torch.long)
        ion = members.scatter_(1, bins.of_ion.flatten(1), ions).gather(1, chosen)
        kind, hydrogen = take(self.kinds, ion % IONS), self.elements["is_hydrogen"]
        own = take(self.adducts, adduct[:, None])
        counts = gather(bins.formulas, ion // IONS) + kind["shift"][..., None] * hydrogen
        counts += kind["has_adduct"][..., None] * own["gained"]
        whole = bins.formulas[:, :1] - (own["is_cation"][..., None] & hydrogen).long()
        whole = whole.clamp(min=0)

        def is_part(formula: Tensor) -> Tensor:
            is_within = ((formula >= 0) & (formula <= whole)).all(-1)
            return is_within & (2 + (formula * self.elements["unsaturation"]).sum(-1) >= 0)

        bare, carried = counts - own["charge"][..., None] * hydrogen, counts - own["gained"]
        has_metal = own["has_metal"] & kind["has_adduct"]
        is_bare = is_part(bare) & ~has_metal
        is_carried = is_part(carried) & (has_metal == own["has_metal"]) & ~own["is_cation"]
        heights = heights * (is_bare | is_carried)
        heights /= heights.amax(dim=1, keepdim=True).clamp(min=1e-9)

        cation, anion = (adduct_index(bare_ion(charge), settings.adducts) for charge in (1, -1))
        proton = torch.where(own["charge"] > 0, cation, anion)
        fragments = {
            "formulas": torch.where(is_bare[..., None], bare, carried),
            "adducts": torch.where(is_bare, proton, adduct[:, None]),
            "intensity": heights * (heights >= _WEAKEST),
        }
        root = {
            "formulas": whole,
            "adducts": adduct[:, None],
            "intensity": torch.ones_like(heights[:, :1]),
        }
        return stored(strongest(root, fragments, settings), settings)
