"""Checking that a graph gives, on this machine, the answers that PyTorch gave at export."""

from collections.abc import Mapping

import numpy as np

from frigid.arrays import Array
from frigid.backends.interface import Graph

TOLERANCES = {"fp32": 1e-3, "fp16": 0.02, "int8": 0.1}

Case = Mapping[str, Array]  # keyed "in/NAME" and "out/NAME"


def part(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{prefix}/")}


def agrees(graph: Graph, case: Case, tolerance: float) -> bool:
    """Whether each output is within `tolerance` of the expected one, relative to its norm."""
    outputs = graph.run(part(case, "in"))
    return all(
        outputs[name].shape == expected.shape
        and np.linalg.norm(outputs[name] - expected) <= tolerance * np.linalg.norm(expected)
        for name, expected in part(case, "out").items()
    )
