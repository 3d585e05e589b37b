"""Each verb through each interface, on small and large inputs, to show what grows too fast."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from external import FRIGID, started, write_mgf
from frigid import Client, Elucidator, Spectrum, Status
from frigid.interface import Interface

SMALL = "COC(=O)c1ccccc1"  # 10 heavy atoms
LARGE = (  # 100
    "CCCCCCCCCCCCCCCCCC(=O)OCC1OC(OCC2OC(Oc3c(-c4ccc(OC(=O)CCCCCCCCCCCCCCCCC)cc4)"
    "oc4cc(OC(=O)CCCCCCCCCCCCCCCCCC)ccc4c3=O)C(O)C(O)C2O)C(O)C(O)C1O"
)
LEAST_SEARCH = {"samples": 2, "rounds": 0, "top_k": 1}  # leaves what each spectrum costs besides


@dataclass(frozen=True)
class Input:
    label: str
    smiles: str
    spectra: list[Spectrum]


def inputs(model: Elucidator, many: int) -> list[Input]:
    def spectrum(smiles: str, peaks: int) -> Spectrum:
        made, rng = model.simulate(smiles), np.random.default_rng(0)
        top = np.argsort(-made.intensity)[:peaks]
        mz = np.append(made.mz[top], rng.uniform(40, made.precursor_mz, peaks - len(top)))
        heights = np.append(made.intensity[top], rng.uniform(0, 0.001, peaks - len(top)))
        return Spectrum(mz, heights, made.precursor_mz, made.adduct, made.formula)

    usual = spectrum(SMALL, 10)
    return [
        Input("10 atoms, 10 peaks", SMALL, [usual]),
        Input("100 atoms, 10 peaks", LARGE, [spectrum(LARGE, 10)]),
        Input("10 atoms, 10,000 peaks", SMALL, [spectrum(SMALL, 10_000)]),
        Input("100 atoms, 10,000 peaks", LARGE, [spectrum(LARGE, 10_000)]),
        Input(f"{many:,} of the first", SMALL, [usual] * many),
    ]


def verbs(
    given: Input, folder: Path
) -> Iterator[tuple[str, Callable[[Interface], Iterable[Any]], list[str]]]:
    """Each as a call and as a command."""
    spectra, structures = given.spectra, [given.smiles] * len(given.spectra)
    file, one, each = write_mgf(spectra, folder / "in.mgf"), folder / "one.smi", folder / "each.smi"
    one.write_text(given.smiles)
    each.write_text("\n".join(structures))
    options: dict[str, Any] = {"preset": "fast"} | (LEAST_SEARCH if len(spectra) > 1 else {})
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    yield "generate", lambda model: model.generate_many(spectra, **options), [file, *flags]
    yield "formula", lambda model: model.formula_many(spectra), [file]
    yield "rank", lambda m: m.rank_many(spectra, [given.smiles]), [file, f"--candidates={one}"]
    if len(spectra[0].mz) == 10:
        yield "simulate", lambda model: model.simulate_many(structures), [f"--input={each}"]


def answer(call: Callable[[Interface], Iterable[Any]], model: Interface) -> None:
    for found in call(model):
        if isinstance(found, Exception) or getattr(found, "status", Status.OK) != Status.OK:
            raise RuntimeError(f"a refusal would be timed: {found}")


def seconds(run: Callable[[], object]) -> str:
    start = time.perf_counter()
    run()
    return f"{time.perf_counter() - start:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--many", type=int, default=5000, help="spectra in the largest input")
    many = parser.parse_args().many
    with (
        tempfile.TemporaryDirectory() as scratch,
        Elucidator(backend="cpu") as model,
        started("--backend=cpu") as server,
        Client(server.address) as client,
    ):
        model.start_helpers()
        print("| Seconds for | Input | Python | gRPC | Command line |\n|---|---|---|---|---|")
        for given in inputs(model, many):
            for verb, call, arguments in verbs(given, Path(scratch)):
                command = [*FRIGID, verb, *arguments, "--backend=cpu"]
                times = [seconds(partial(answer, call, one)) for one in (model, client)]
                times += [
                    seconds(partial(subprocess.run, command, check=True, capture_output=True))
                ]
                print(f"| `{verb}` | {given.label} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
