"""Spectra as MGF or MSP."""

from collections.abc import Mapping

from frigid.formats.rows import printable
from frigid.results import Simulation
from frigid.spectra.spectrum import Spectrum


def as_mgf(name: str, simulation: Simulation) -> str:
    fields = {"TITLE": printable(name), "PEPMASS": f"{simulation.precursor_mz:.5f}"}
    fields |= {"CHARGE": f"1{simulation.adduct[-1]}", "ADDUCT": simulation.adduct}
    rows = [f"{peak.mz:.5f} {peak.intensity:.4g}" for peak in simulation.peaks]
    return _block(fields | _shared(simulation), rows)


def measured_as_mgf(spectrum: Spectrum, smiles: str) -> str:
    fields = {"TITLE": printable(spectrum.id), "PEPMASS": spectrum.precursor_mz, "SMILES": smiles}
    names = "adduct", "formula", "collision_energy", "instrument"
    fields["RTINSECONDS"] = spectrum.retention_time
    rows = [f"{mz} {height}" for mz, height in zip(spectrum.mz, spectrum.intensity, strict=True)]
    return _block(fields | {name: getattr(spectrum, name) for name in names}, rows)


def _block(fields: Mapping[str, object], rows: list[str]) -> str:
    header = [f"{key.upper()}={value}" for key, value in fields.items() if value]
    return "\n".join(["BEGIN IONS", *header, *rows, "END IONS", "", ""])


def as_msp(name: str, simulation: Simulation) -> str:
    fields = {"Name": printable(name), "PrecursorMZ": f"{simulation.precursor_mz:.5f}"}
    fields |= {"Precursor_type": simulation.adduct}
    header = [f"{key}: {value}" for key, value in (fields | _shared(simulation)).items()]
    rows = [f'{peak.mz:.5f} {peak.intensity:.4g} "{peak.formula}"' for peak in simulation.peaks]
    return "\n".join([*header, f"Num Peaks: {len(rows)}", *rows, "", ""])


def _shared(simulation: Simulation) -> dict[str, str]:
    fields = {
        "Formula": simulation.formula,
        "SMILES": printable(simulation.smiles),
        "Collision_energy": simulation.collision_energy,
        "Instrument_type": simulation.instrument,
        "Comment": "simulated, not measured",
    }
    return {key: value for key, value in fields.items() if value}
