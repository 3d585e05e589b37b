"""ONNX Runtime on the CPU."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from frigid.arrays import Array
from frigid.errors import BundleError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and read during the import.

import onnxruntime


@dataclass(frozen=True)
class _Graph:
    session: onnxruntime.InferenceSession
    outputs: list[str]
    constants: Mapping[str, Array] = field(default_factory=dict)

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        values = self.session.run(self.outputs, {**self.constants, **inputs})
        return dict(zip(self.outputs, values, strict=True))

    def bind(self, constants: Mapping[str, Array]) -> "_Graph":
        return _Graph(self.session, self.outputs, {**self.constants, **constants})


class OnnxCpu:
    """Each run uses one core, so answers do not depend on how many there are."""

    name = "cpu"
    slots_per_run = 128
    molecules_per_run = 4

    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()

    def load(self, path: Path) -> _Graph:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for every shape that it has seen.
        options.log_severity_level = 3
        try:
            session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BundleError(f"cannot load {path} ({error}): export the bundle again") from None
        return _Graph(session, [output.name for output in session.get_outputs()])
