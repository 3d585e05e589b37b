"""Molecules and spectra that the tests share."""

import base64
import gzip
from itertools import product
from pathlib import Path

import numpy as np
from rdkit import Chem

from frigid import read_spectra
from frigid.chemistry.adducts import parse_adduct
from frigid.chemistry.molecules import formula_of

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "known-compounds.mgf"

PARACETAMOL = {
    "mz": [65.0386, 92.0495, 93.0335, 110.0600, 134.0600, 152.0706],
    "intensity": [15, 10, 18, 100, 4, 60],
    "precursor_mz": 152.0706,
    "adduct": "[M+H]+",
    "formula": "C8H9NO2",
    "id": "paracetamol",
}

CHOLINE = {
    "mz": [45.0335, 58.0651, 59.0730, 60.0808, 104.1070],
    "intensity": [15, 30, 5, 100, 70],
    "precursor_mz": 104.1070,
}

AWKWARD = [
    "Cn1c(=O)c2c(ncn2C)n(C)c1=O",
    "CC12CCC3C(CCC4=CC(=O)CCC34C)C1CCC2O",
    "O=[N+]([O-])c1ccc(OP(=S)(OC)OC)cc1",
    "C[N+](C)(C)CC(=O)[O-]",
    "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1",
    "N#Cc1cc(Br)c(O)c(I)c1",
    "C[Si](C)(C)O[Si](C)(C)C",
    "OB(O)c1ccsc1",
    "C[Se]CCC(N)C(=O)O",
    "O=c1cc(-c2ccccc2)oc2ccccc12",
    "[O-][n+]1ccccc1",
    "CC(C)=CCc1c[nH]c2ccccc12",
    "C1C2CC3CC1CC(C2)C3",
    "FC(F)(F)C(Cl)Br",
    "CS(C)=O",
    "[N-]=[N+]=NCc1ccccc1",
]

CATIONS = [
    "OCC[N+](C)(C)C",
    "CCCC[n+]1ccccc1",
    "Oc1ccc(-c2[o+]c3cc(O)ccc3cc2O)cc1",
    "COc1ccc2c(c1)CC[N+](C)=C2",
    "C[S+](C)CCC(=O)O",
    "CC[P+](C)(C)C",
]

SIMPLE = [
    head + link + tail
    for head, link, tail in product(
        ["C", "CC", "CCC", "CC(C)", "ClCC"],
        ["O", "N", "C(=O)N", "C(=O)O"],
        ["C", "CCO", "c1ccccc1", "C1CC1"],
    )
]


def mgf(spectrum, **fields):
    fields = {
        "TITLE": spectrum["id"],
        "PEPMASS": spectrum["precursor_mz"],
        "ADDUCT": spectrum["adduct"],
        "FORMULA": spectrum["formula"],
    } | fields
    header = [f"{key}={value}" for key, value in fields.items() if value is not None]
    peaks = [f"{m} {i}" for m, i in zip(spectrum["mz"], spectrum["intensity"], strict=True)]
    return "\n".join(["BEGIN IONS", *header, *peaks, "END IONS", ""])


def msp(name, smiles, spectrum, adduct="[M+H]+"):
    peaks = "".join(f"{m} {i}\n" for m, i in zip(spectrum.mz, spectrum.intensity, strict=True))
    return (
        f"Name: {name}\nDB#: REF-1\nSMILES: {smiles}\nPrecursor_type: {adduct}\n"
        f"PrecursorMZ: {spectrum.precursor_mz}\nNum Peaks: {len(spectrum.mz)}\n{peaks}\n"
    )


def invented_spectrum(smiles, adduct="[M+H]+"):
    """A peak for each piece that cutting one chain bond leaves."""
    molecule, ion = Chem.MolFromSmiles(smiles), parse_adduct(adduct)
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    pieces = [molecule]
    for bond in molecule.GetBonds():
        if not bond.IsInRing():
            cut = Chem.FragmentOnBonds(molecule, [bond.GetIdx()], addDummies=False)
            pieces += Chem.GetMolFrags(cut, asMols=True)
    mz = sorted({round(formula_of(piece).mass + ion.mass, 4) for piece in pieces})
    return {
        "mz": mz,
        "intensity": list(range(1, len(mz) + 1)),
        "precursor_mz": mz[-1],
        "adduct": adduct,
        "formula": str(formula_of(molecule)),
        "id": smiles,
    }


def write_training_data(folder):
    records = [
        mgf(invented_spectrum(smiles, adduct), SMILES=smiles, FOLD="train" if i % 7 else "val")
        for i, smiles in enumerate(SIMPLE)
        for adduct in ("[M+H]+", "[M-H]-")
    ]
    (folder / "spectra.mgf").write_text("".join(records))
    (folder / "structures.smi").write_text("\n".join(["smiles name", *SIMPLE, *AWKWARD]))
    return folder


def term(number, name, value="", unit=""):
    return f'<cvParam cvRef="MS" accession="MS:{number}" name="{name}" value="{value}" {unit}/>'


def mzml_scan(index, seconds, peaks, precursor=None, energy=20, terms="", packing=None):
    """`terms` go into the precursor. `packing` is a compression's term and function."""
    compression, pack = packing or (term(1000576, "no compression"), bytes)
    arrays = "".join(
        f"<binaryDataArray>{term(1000523, '64-bit float')}{compression}{term(*kind)}"
        f"<binary>{base64.b64encode(pack(np.array(values, '<f8'))).decode()}</binary>"
        "</binaryDataArray>"
        for kind, values in zip(
            [(1000514, "m/z array"), (1000515, "intensity array")], peaks, strict=True
        )
    )
    time = term(1000016, "scan start time", seconds / 60, 'unitName="minute"')
    selected = (
        f"<precursorList><precursor>{terms}<selectedIonList><selectedIon>"
        f"{term(1000744, 'selected ion m/z', precursor)}</selectedIon></selectedIonList>"
        f"<activation>{term(1000045, 'collision energy', energy)}</activation>"
        "</precursor></precursorList>"
    )
    return (
        f'<spectrum index="{index}" id="scan={index}" defaultArrayLength="{len(peaks[0])}">'
        f"{term(1000511, 'ms level', 1 + (precursor is not None))}{term(1000130, 'positive scan')}"
        f"<scanList><scan>{time}</scan></scanList>{'' if precursor is None else selected}"
        f"<binaryDataArrayList>{arrays}</binaryDataArrayList></spectrum>"
    )


def mzml(*scans):
    return (
        '<?xml version="1.0"?><mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">'
        '<instrumentConfigurationList><instrumentConfiguration id="a">'
        f"{term(1000484, 'orbitrap')}</instrumentConfiguration></instrumentConfigurationList>"
        "<run><spectrumList>"
        + "".join(mzml_scan(index, *scan) for index, scan in enumerate(scans, 1))
        + "</spectrumList></run></mzML>"
    ).encode()


def read_file(folder, name, content):
    """The queries of a file with this text, or these bytes."""
    content = content.encode() if isinstance(content, str) else content
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return list(read_spectra(folder / name))
