"""Writing the files that the command line is timed on."""

from collections.abc import Iterable
from pathlib import Path

from frigid import Spectrum


def write_mgf(spectra: Iterable[Spectrum], path: Path) -> str:
    with path.open("w", encoding="utf-8") as file:
        for s in spectra:
            fields = {
                "TITLE": s.id,
                "PEPMASS": s.precursor_mz,
                "ADDUCT": s.adduct,
                "FORMULA": s.formula,
                "COLLISION_ENERGY": s.collision_energy,
                "INSTRUMENT": s.instrument,
            }
            header = (f"{key}={value}" for key, value in fields.items() if value)
            peaks = map("{} {}".format, s.mz, s.intensity)
            print("BEGIN IONS", *header, *peaks, "END IONS", sep="\n", file=file)
    return str(path)
