"""How many ties between co-eluting features are found, in a run composed of labelled spectra.

    python benchmarks/ties.py SPECTRA --fold test

Each compound elutes by its logP, so that like compounds meet. Its adducts and water losses are
measured spectra. Its isotope peak, dimer and in-source fragment are made from a measured spectrum
of its bare ion: another one than the bare ion's feature has, if there are several.
"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcCrippenDescriptors

from frigid import Elucidator, Result, Spectrum
from frigid.bundle import Bundle
from frigid.chemistry.adducts import bare_ion, parse_adduct
from frigid.chemistry.formula import Formula
from frigid.chemistry.mass import CARBON_13_SHIFT, shifted
from frigid.chemistry.molecules import require_smiles, skeleton_of
from frigid.formats import read_records
from frigid.formula.formulas import FormulaFinder
from frigid.formula.run import in_run
from frigid.formula.scope import FormulaOptions
from frigid.spectra.context import context_of

FEATURES_PER_SECOND = 3.0
JITTER_SECONDS, NOISE_PPM = 0.6, 2.0
MADE_SHARE = 0.12  # of the compounds have an isotope peak; as many a dimer, and a fragment

Feature = tuple[Spectrum, str, str]  # labelled, with its kind and its compound's SMILES


def ions_of(
    groups: dict[str, list[Spectrum]], charge: int, rng: np.random.Generator
) -> Iterator[tuple[Spectrum, str]]:
    """One compound's features, each with its kind."""
    bare = bare_ion(charge)
    for name, spectra in groups.items():
        if name != bare.name and parse_adduct(name).charge == charge:
            yield spectra[rng.integers(len(spectra))], "measured adduct or water loss"
    richest = sorted(groups[bare.name], key=lambda spectrum: -len(spectrum.mz))
    own, other = richest[0], richest[min(1, len(richest) - 1)]
    yield own, "bare"

    mz, intensity, precursor = other.mz, other.intensity, own.precursor_mz
    formula = Formula.parse(own.formula or "")
    if rng.random() < MADE_SHARE:
        heavy = mz / precursor  # the chance that a fragment holds the 13C
        both = np.append(mz, mz + CARBON_13_SHIFT), np.append(abs(1 - heavy), heavy)
        peaks = both[0], both[1] * np.tile(intensity, 2)
        yield Spectrum(*peaks, precursor + CARBON_13_SHIFT, charge=charge), "isotope"
    if rng.random() < MADE_SHARE:
        yield Spectrum(mz, intensity, precursor + formula.mass, charge=charge), "dimer"
    large = (own.mz > max(90, precursor / 3)) & (own.mz < precursor - 3)
    if rng.random() < MADE_SHARE and large.any():
        fragment = own.mz[(own.intensity * large).argmax()]
        if (is_below := mz < fragment + 0.5).any():
            made = Spectrum(mz[is_below], intensity[is_below], fragment, charge=charge)
            yield made, "in-source fragment"


def log_p(smiles: str) -> float:
    return float(CalcCrippenDescriptors(Chem.MolFromSmiles(smiles))[0])


def compose(
    compounds: dict[str, dict[str, list[Spectrum]]], charge: int, offset_ppm: float
) -> tuple[list[Spectrum], list[Feature]]:
    """The run as a file would have it, in random order, and the truth about each feature."""
    rng = np.random.default_rng(0)
    present = [smiles for smiles in compounds if bare_ion(charge).name in compounds[smiles]]
    present.sort(key=lambda smiles: log_p(smiles) + rng.normal(0, 0.5))
    truth = [(*ion, s) for s in present for ion in ions_of(compounds[s], charge, rng)]
    truth = [truth[i] for i in rng.permutation(len(truth))]
    times = np.sort(rng.uniform(60, 60 + len(truth) / FEATURES_PER_SECOND, len(present)))
    elution = dict(zip(present, times, strict=True))
    run = [
        Spectrum(
            spectrum.mz * shifted(1.0, offset_ppm),
            spectrum.intensity,
            shifted(spectrum.precursor_mz, rng.normal(offset_ppm, NOISE_PPM)),
            id=str(i),
            charge=1,  # as exporters write it, whatever the polarity
            retention_time=elution[smiles] + rng.normal(0, JITTER_SECONDS),
        )
        for i, (spectrum, _, smiles) in enumerate(truth)
    ]
    return run, truth


def report(model: Elucidator, run: list[Spectrum], truth: list[Feature]) -> None:
    placed = list(in_run(run, FormulaFinder.of_bundle(Bundle.open()), FormulaOptions()))
    print(f"  {len(run)} features; {context_of(placed[0]).calibration}")
    found, false = Counter[str](), 0
    for spectrum, (_, kind, smiles) in zip(placed, truth, strict=True):
        if parent := context_of(spectrum).related_to:
            is_true = kind != "bare" and truth[int(parent)][2] == smiles
            found[kind] += is_true
            false += not is_true
    for kind, count in sorted(Counter(kind for _, kind, _ in truth if kind != "bare").items()):
        print(f"  {kind}: {found[kind]} of {count} tied")
    print(f"  false: {false} of {false + found.total()} ties")

    for kind in "bare", "measured adduct or water loss":
        rows = [i for i, feature in enumerate(truth) if feature[1] == kind]
        for name, queries in ("alone", run), ("in the run", placed):
            results = model.formula_many(queries[i] for i in rows)
            right = sum(map(is_right, results, (truth[i][0] for i in rows)))
            print(f"  {kind}, {name}: formula and adduct first for {right} of {len(rows)}")


def is_right(result: Result, labelled: Spectrum) -> bool:
    return (result.formula, result.adduct) == (labelled.formula, labelled.adduct)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("spectra", type=Path, help="with SMILES, formulas, adducts and folds")
    parser.add_argument("--fold", default="test")
    parser.add_argument("--offset-ppm", type=float, default=5.0)
    arguments = parser.parse_args()
    compounds: dict[str, dict[str, list[Spectrum]]] = defaultdict(lambda: defaultdict(list))
    spelling: dict[str, str] = {}  # Tautomers are one compound.
    for record in read_records(arguments.spectra):
        if record.get("fold") == arguments.fold and isinstance(one := record.spectrum(), Spectrum):
            smiles = record.get("smiles") or ""
            smiles = spelling.setdefault(skeleton_of(require_smiles(smiles)), smiles)
            compounds[smiles][one.adduct or ""].append(one)
    with Elucidator(threads=1) as model:
        for charge in 1, -1:
            print(f"Charge {charge:+}")
            report(model, *compose(compounds, charge, arguments.offset_ppm))


if __name__ == "__main__":
    main()
