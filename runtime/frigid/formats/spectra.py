"""Writing simulated spectra, as MGF or MSP."""

from collections.abc import Iterable
from typing import TextIO

from frigid.formats.results import printable
from frigid.result import Simulation


def write_mgf(simulations: Iterable[tuple[str, Simulation]], file: TextIO) -> None:
    for name, simulation in simulations:
        fields = {"TITLE": printable(name), "PEPMASS": f"{simulation.precursor_mz:.5f}"}
        fields |= {"CHARGE": f"1{simulation.adduct[-1]}", "ADDUCT": simulation.adduct}
        header = [f"{key.upper()}={value}" for key, value in _fields(fields, simulation).items()]
        rows = [f"{peak.mz:.5f} {peak.intensity:.4g}" for peak in simulation.peaks]
        print("BEGIN IONS", *header, *rows, "END IONS", "", sep="\n", file=file)


def write_msp(simulations: Iterable[tuple[str, Simulation]], file: TextIO) -> None:
    for name, simulation in simulations:
        fields = {"Name": printable(name), "PrecursorMZ": f"{simulation.precursor_mz:.5f}"}
        fields |= {"Precursor_type": simulation.adduct}
        header = [f"{key}: {value}" for key, value in _fields(fields, simulation).items()]
        rows = [f'{p.mz:.5f} {p.intensity:.4g} "{p.formula}"' for p in simulation.peaks]
        print(*header, f"Num Peaks: {len(rows)}", *rows, "", sep="\n", file=file)


def _fields(own: dict[str, str], simulation: Simulation) -> dict[str, str]:
    shared = {
        "Formula": simulation.formula,
        "SMILES": printable(simulation.smiles),
        "Collision_energy": simulation.collision_energy,
        "Instrument_type": simulation.instrument,
        "Comment": "simulated, not measured",
    }
    return own | {key: value for key, value in shared.items() if value}
