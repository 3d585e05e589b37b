"""Batches of spectra as MIST reads them: `formulas`, `adducts` and `intensity`.

Row 0 of a spectrum is the whole molecule, and an intensity of zero marks padding.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from frigid.bundle.settings import PeakSettings
from frigid.chemistry.adducts import parse_adduct
from frigid.networks.mist import inputs
from frigid.networks.mist.inputs import Ion, mist_inputs
from frigid.networks.mist.peaks import formula_keys
from frigid_training.data.tables import Table, gather, is_first, joined, on_device

_STORED = {"formulas": torch.uint8, "adducts": torch.uint8, "intensity": torch.float16}
_ROW_MULTIPLE = 8  # Few distinct shapes let PyTorch reuse its matrix kernels.
_IONS_AT_ONCE = 2000


def peak_table(ions: Sequence[Ion], settings: PeakSettings) -> Table:
    parts = []
    for start in range(0, len(ions), _IONS_AT_ONCE):
        arrays = mist_inputs(ions[start : start + _IONS_AT_ONCE], settings)
        parts.append(stored(on_device(arrays), settings))
    return joined(parts)


def stored(spectra: Table, settings: PeakSettings) -> Table:
    """In narrow types, and with as many rows as any spectrum can have."""
    table = {}
    for name, kind in _STORED.items():
        count, rows, *rest = spectra[name].shape
        shape = count, 1 + settings.max_fragments, *rest
        table[name] = spectra[name].new_zeros(shape, dtype=kind)
        table[name][:, :rows] = spectra[name]
    return table


def rows_of(spectra: Table, rows: slice) -> Table:
    return {name: column[:, rows] for name, column in spectra.items()}


def trimmed(spectra: Table) -> Table:
    """In the networks' types, and without most of the padding."""
    used = int(spectra["intensity"].count_nonzero(dim=1).max())
    kept = rows_of(spectra, slice(-(-used // _ROW_MULTIPLE) * _ROW_MULTIPLE))
    return {
        "formulas": kept["formulas"].long(),
        "adducts": kept["adducts"].long(),
        "intensity": kept["intensity"].float(),
    }


def strongest(root: Table, fragments: Table, settings: PeakSettings) -> Table:
    """Spectra with the strongest of those fragments, as the runtime's `pool` picks them."""
    intensity, order = fragments["intensity"].sort(dim=1, descending=True, stable=True)
    if settings.merge_fragments:
        intensity = intensity * is_first(gather(_keys(fragments["formulas"]), order))
    intensity, best = intensity.topk(min(settings.max_fragments, intensity.shape[1]))
    order, is_used = gather(order, best), intensity > 0
    kept = {
        "formulas": gather(fragments["formulas"], order) * is_used[..., None],
        "adducts": gather(fragments["adducts"], order) * is_used,
        "intensity": intensity,
    }
    return joined([root, kept], dim=1)


def with_bag(spectra: Table, settings: PeakSettings, lexicon: Tensor) -> Table:
    """All of MIST's inputs. The bag is the runtime's `terms`, for a whole batch."""
    if not len(lexicon):
        return spectra
    formulas, weight = spectra["formulas"], spectra["intensity"][:, 1:].sqrt()
    whole, keys = _keys(formulas).tensor_split([1], dim=1)
    charges = whole.new_tensor([parse_adduct(name).charge for name in settings.adducts])
    polarity = torch.where(charges[spectra["adducts"][:, :1]] > 0, inputs.CATION, inputs.ANION)

    paired = formulas[:, 1 : 1 + inputs.PAIRED_PEAKS].to(torch.uint8)
    count = paired.shape[1]
    holds = (paired[:, :, None] >= paired[:, None]).all(-1)
    holds &= ~torch.eye(count, dtype=torch.bool, device=holds.device)
    steps = keys[:, :count, None] - keys[:, None, :count]
    step_weight = holds * weight[:, :count, None] * weight[:, None, :count] / 2

    losses, steps = 4 * (whole - keys) + inputs.LOSS, 4 * steps.flatten(1) + inputs.DIFFERENCE
    terms = torch.cat([4 * keys + polarity, losses, steps], dim=1)
    slots = torch.searchsorted(lexicon[:-1], terms)
    weights = torch.cat([weight, weight, step_weight.flatten(1)], dim=1) * (lexicon[slots] == terms)
    bag = weights.new_zeros(len(terms), len(lexicon)).scatter_reduce_(1, slots, weights, "amax")
    return spectra | {"bag": bag}


def _keys(formulas: Tensor) -> Tensor:
    of_elements = formula_keys(np.eye(formulas.shape[-1], dtype=np.int64))
    return (formulas * torch.from_numpy(of_elements).to(formulas.device, non_blocking=True)).sum(-1)
