"""Libraries, parents, inferred ions and outputs through each interface, at two sizes."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from external import FRIGID, started, write_mgf
from frigid import Client, Elucidator, Spectrum
from frigid.formats.spectra import measured_as_mgf
from frigid.interface import Interface
from frigid.libraries.structures import Library, Location
from sizes import LEAST_SEARCH, answer, seconds

_GROUPS = (
    *("C", "CC", "O", "OC", "N", "NC", "F", "Cl", "Br", "SC", "CO", "OCC", "N(C)C", "C#N"),
    *("C(=O)O", "C(C)=O", "C(N)=O", "C(F)(F)F"),
)
_QUERIES = 20


@dataclass(frozen=True)
class Job:
    label: str
    spectra: Sequence[Spectrum]
    library: Path | None = None
    parents: Sequence[str] = ()
    options: dict[str, Any] = field(default_factory=lambda: {"preset": "fast"})
    output: str = "out.tsv"
    needs_a_file: bool = False  # Only the command line can do it.


def structures() -> list[str]:
    """A hundred thousand anilides in random order. They have more isomers than real lists do."""
    made = [f"C({a})C(=O)Nc1cc({b})c({c})cc1{d}" for a, b, c, d in product(_GROUPS, repeat=4)]
    return [made[i] for i in np.random.default_rng(0).permutation(len(made))]


def jobs(model: Elucidator, folder: Path) -> Iterator[Job]:
    smiles = structures()
    simulated = [model.simulate(one) for one in smiles[:2000]]
    spectra = [Spectrum(s.mz, s.intensity, s.precursor_mz, s.adduct, s.formula) for s in simulated]
    bare = [spectrum.replace(formula=None, adduct=None) for spectrum in spectra]
    timed = [s.replace(retention_time=30 + i % 600) for i, s in enumerate(bare)]
    few, least = spectra[:_QUERIES], {"preset": "fast"} | LEAST_SEARCH
    yield Job("De novo", few)
    for times in 1, 10:
        count = _QUERIES * times
        yield Job(f"{count} spectra without formula or adduct", bare[:count])

        listed = smiles[: 10_000 * times]
        (library := folder / f"{len(listed)}.smi").write_text("\n".join(listed))
        yield Job(f"A library of {len(listed):,} structures", few, library)

        records = list(map(measured_as_mgf, spectra, smiles)) * times
        (library := folder / f"{len(records)}.mgf").write_text("".join(records))
        yield Job(f"{len(records):,} reference spectra", bare[:_QUERIES], library)

        yield Job(f"{60 * times} parents", few, parents=smiles[-60 * times :])
        count = 100 * times
        yield Job(f"A run of {count:,} features", timed[:count], options=least, needs_a_file=True)
        for output in "out.tsv", "out.html", "out.mztab":
            label = f"{count:,} results as {Path(output).suffix}"
            yield Job(label, spectra[:count], options=least, output=output, needs_a_file=True)


def through_command(job: Job, folder: Path) -> str:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in job.options.items()]
    if job.library:
        flags.append(f"--library={job.library}")
    if job.parents:
        (parents := folder / "parents.smi").write_text("\n".join(job.parents))
        flags.append(f"--parent={parents}")
    file, output = write_mgf(job.spectra, folder / "in.mgf"), folder / job.output
    command = [*FRIGID, "generate", file, *flags, "--backend=cpu", f"--output={output}", "--force"]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def through_calls(job: Job) -> Iterator[str]:
    """Python's time, then gRPC's, each without its start."""

    def call(model: Interface) -> Iterator[object]:
        return model.generate_many(job.spectra, parents=job.parents or None, **job.options)

    with Elucidator(backend="cpu", library=job.library) as model:
        model.start_helpers()
        yield seconds(partial(answer, call, model))
    flags = [f"--library={job.library}"] if job.library else []
    with started("--backend=cpu", *flags) as server, Client(server.address) as client:
        yield seconds(partial(answer, call, client))


def index(library: Path) -> None:
    Library(Location.of_file(library)).close()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FRIGID_CACHE"], folder = scratch, Path(scratch)
        with Elucidator(backend="cpu") as model:
            planned = list(jobs(model, folder))
        print("| Seconds for | Indexing | Python | gRPC | Command line |\n|---|---|---|---|---|")
        for job in planned:
            times = [seconds(partial(index, job.library)) if job.library else ""]
            times += ["", ""] if job.needs_a_file else through_calls(job)
            times.append(through_command(job, folder))
            print(f"| {job.label} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
