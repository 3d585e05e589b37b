"""Labelled spectra to MIST's examples and batches."""

import logging
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from rdkit import Chem
from tqdm import tqdm

from frigid.arrays import Bools, Ints
from frigid.bundle.settings import PeakSettings
from frigid.chemistry import molecules
from frigid.chemistry.formula import Formula
from frigid.errors import InputError
from frigid.formats import read_records
from frigid.formula.stated import make_query, require_size, stated_formula
from frigid.networks.mist.inputs import Ion, terms
from frigid.networks.mist.peaks import pool
from frigid.spectra.spectrum import Spectrum, readable

log = logging.getLogger(__name__)


@dataclass
class Compound:
    smiles: str
    fingerprint: Bools
    measured: list[Spectrum] = field(default_factory=list)
    spectra: list[Ion] = field(default_factory=list)  # the same, as MIST reads them

    def by_adduct(self) -> list[list[Ion]]:
        groups = defaultdict(list)
        for ion in self.spectra:
            groups[ion.adduct].append(ion)
        return list(groups.values())


@dataclass(frozen=True)
class SpectralLibrary:
    train: list[Compound]
    val: list[Compound]
    held_out: set[str]  # skeletons that nothing may be trained on


def read_library(
    paths: Sequence[Path],
    peaks: PeakSettings,
    max_heavy_atoms: int,
    excluded: set[str],
    val_one_in: int = 20,
) -> SpectralLibrary:
    """Group spectra by compound. Excluded compounds may validate, but never train.

    Where a file names no folds, one compound in `val_one_in` validates.
    """
    folds: dict[str, dict[str, Compound]] = {"train": {}, "val": {}}
    held_out = set(excluded)
    skipped: list[str] = []
    identify = cache(_identify)
    for path in paths:
        for record in tqdm(read_records(path), f"Reading {path.name}", unit=" spectra"):
            try:
                molecule, skeleton, formula = identify(record.get("smiles") or "")
                by_hash = "train" if zlib.crc32(skeleton.encode()) % val_one_in else "val"
                fold = (record.get("fold") or by_hash).lower()
                if fold != "train":
                    held_out.add(skeleton)
                if fold in folds:
                    record.set("formula", formula)
                    spectrum = readable(record.spectrum())
                    stated = stated_formula(spectrum, peaks)
                    require_size(Formula.parse(stated.formula), max_heavy_atoms)
                    ion = make_query(spectrum, stated, peaks).ion
                    if skeleton not in folds[fold]:
                        smiles = Chem.MolToSmiles(molecule)
                        folds[fold][skeleton] = Compound(smiles, molecules.fingerprint(molecule))
                    folds[fold][skeleton].measured.append(spectrum)
                    folds[fold][skeleton].spectra.append(ion)
            except InputError as error:
                skipped.append(f"{path}, {record.place}: {error}")
    if skipped:
        log.warning("Skipped %d spectra. The first was %s", len(skipped), skipped[0])
    train = [compound for key, compound in folds["train"].items() if key not in held_out]
    if not train or not folds["val"]:
        raise InputError(
            f"found {len(train)} training and {len(folds['val'])} validation compounds: "
            "give more labelled spectra, or mark some with FOLD=train and some with FOLD=val"
        )
    return SpectralLibrary(train, list(folds["val"].values()), held_out)


def _identify(smiles: str) -> tuple[Chem.Mol, str, str]:
    if (molecule := molecules.parse_smiles(smiles)) is None:
        raise InputError("the SMILES is missing or unreadable")
    skeleton = molecules.skeleton_of(molecule)
    return molecule, skeleton, str(molecules.formula_of(molecule))


def merged(ions: Sequence[Ion], peaks: PeakSettings) -> Ion:
    return Ion(ions[0].counts, ions[0].adduct, pool([ion.fragments for ion in ions], peaks))


def merged_by_adduct(compound: Compound, peaks: PeakSettings) -> list[Ion]:
    return [merged(ions, peaks) for ions in compound.by_adduct()]


def build_lexicon(compounds: Sequence[Compound], peaks: PeakSettings, size: int) -> Ints:
    """The sorted keys of the terms that most compounds have."""
    seen: Counter[int] = Counter()
    for compound in compounds:
        ions = merged_by_adduct(compound, peaks)
        seen.update({key for ion in ions for key in terms(ion)[0].tolist()})
    keys = sorted(key for key, _ in seen.most_common(size))
    return np.array(keys + [np.iinfo(np.int64).max] * (size - len(keys)), dtype=np.int64)
