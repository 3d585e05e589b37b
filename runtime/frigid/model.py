"""A bundle's networks and tables, loaded on a back end and tested."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from frigid import bundle as files
from frigid.backends import Backend, Graph, self_test
from frigid.bundle import Bundle, Manifest
from frigid.denoiser.length import LengthModel
from frigid.denoiser.network import Denoiser
from frigid.denoiser.vocabulary import Vocabulary
from frigid.errors import BundleError, InputError
from frigid.iceberg.network import Iceberg
from frigid.inference.formulas import FormulaFinder
from frigid.inference.prior import FormulaModel
from frigid.mist.network import Mist
from frigid.search.grammar import Grammar

PRECISIONS = ("auto", "int8", "fp32")


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    precision: str
    mist: Mist
    denoiser: Denoiser
    length: LengthModel
    grammar: Grammar
    formulas: FormulaFinder
    iceberg: Iceberg | None

    @classmethod
    def load(cls, bundle: Bundle, backend: Backend, precision: str, workers: Executor) -> Self:
        folder, manifest = bundle.folder, bundle.manifest
        with np.load(folder / files.KNOWN_ANSWERS) as archive:
            answers = dict(archive)

        def graph(name: str, precision: str = "fp32") -> Graph:
            path = folder / (files.STEP_INT8 if precision == "int8" else name)
            loaded, case = backend.load(path), self_test.part(answers, name)
            if not self_test.agrees(loaded, case, self_test.TOLERANCES[precision]):
                remedy = "choose the precision fp32" if precision == "int8" else "export it again"
                raise BundleError(f"{path} gives wrong answers on this machine: {remedy}")
            return loaded

        precision = _choose_precision(precision, manifest)
        step = graph(files.STEP, precision)
        tokens = msgspec.json.decode((folder / files.VOCABULARY).read_bytes(), type=list[str])
        lexicon, iceberg = np.load(folder / files.LEXICON), None
        if manifest.iceberg:
            pair = graph(files.GENERATOR), graph(files.INTENSITY)
            iceberg = Iceberg(*pair, manifest.iceberg, backend.molecules_per_run, workers.map)
        return cls(
            manifest,
            precision,
            Mist(graph(files.MIST), manifest.peaks, lexicon),
            Denoiser(
                graph(files.CONDITIONER), step, manifest.denoiser, backend.slots_per_run, workers
            ),
            LengthModel.load(folder / files.LENGTH),
            Grammar.of(Vocabulary(tokens, manifest.denoiser.elements)),
            FormulaFinder.of(FormulaModel.load(folder / files.FORMULAS), manifest.peaks, lexicon),
            iceberg,
        )


def _choose_precision(asked: str, manifest: Manifest) -> str:
    offered = ["int8", "fp32"] if files.STEP_INT8 in manifest.files else ["fp32"]
    if asked not in ("auto", *offered):
        raise InputError(
            f"this bundle has no precision {asked!r}: choose auto, {', '.join(offered)}"
        )
    return offered[0] if asked == "auto" else asked
