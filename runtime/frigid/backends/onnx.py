"""ONNX Runtime, on the CPU or with CUDA."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import numpy as np

from frigid.arrays import Array
from frigid.backends.interface import MOST_MOLECULES, MOST_SEQUENCES
from frigid.bundle import INT8, Bundle
from frigid.errors import BackendError, BundleError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and read during the import.

import onnxruntime

_CUDA = "CUDAExecutionProvider"
_GET_CUDA = (
    "run `pip uninstall -y onnxruntime onnxruntime-gpu`, "
    'then `pip install "onnxruntime-gpu[cuda,cudnn]"`'
)


@dataclass(frozen=True)
class CpuGraph:
    session: onnxruntime.InferenceSession
    outputs: list[str]
    constants: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path, provider: object = "CPUExecutionProvider") -> Self:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # So answers do not depend on how many cores there are.
        options.enable_mem_pattern = False  # It keeps a plan for every shape that it has seen.
        options.log_severity_level = 3
        try:
            session = onnxruntime.InferenceSession(path, options, [provider], enable_fallback=0)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BundleError(f"cannot load {path} ({error}): export the bundle again") from None
        return cls(session, [output.name for output in session.get_outputs()])

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        values = self.session.run(self.outputs, {**self.constants, **inputs})
        return dict(zip(self.outputs, values, strict=True))

    def bind(self, constants: Mapping[str, Array]) -> Self:
        return replace(self, constants={**self.constants, **constants})


class CudaGraph(CpuGraph):
    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        binding = self.session.io_binding()
        for name, value in self.constants.items():
            binding.bind_ortvalue_input(name, value)
        # The binding may point into these until the run ends.
        arrays = {name: np.ascontiguousarray(array) for name, array in inputs.items()}
        for name, array in arrays.items():
            binding.bind_cpu_input(name, array)
        for name in self.outputs:
            binding.bind_output(name, "cpu")
        self.session.run_with_iobinding(binding)
        return dict(zip(self.outputs, binding.copy_outputs_to_cpu(), strict=True))

    def bind(self, constants: Mapping[str, Array]) -> Self:
        upload = onnxruntime.OrtValue.ortvalue_from_numpy
        return super().bind(
            {name: upload(np.ascontiguousarray(a), "cuda", 0) for name, a in constants.items()}
        )


class OnnxCpu:
    name = "cpu"
    slots_per_run = 128
    fewest_per_run = 8
    molecules_per_run = 1

    def precisions(self, bundle: Bundle) -> list[str]:
        return ["int8", "fp32"] if any(map(bundle.manifest.has_int8, INT8)) else ["fp32"]

    def load(self, bundle: Bundle, name: str, precision: str) -> CpuGraph:
        return CpuGraph.load(bundle.folder / (INT8[name] if precision == "int8" else name))

    def close(self) -> None:
        """A session is freed with its graph."""


class OnnxCuda(OnnxCpu):
    name = "cuda"
    slots_per_run = 8192
    fewest_per_run = MOST_SEQUENCES
    molecules_per_run = MOST_MOLECULES

    def __init__(self) -> None:
        if _CUDA not in onnxruntime.get_available_providers():
            raise BackendError(f"this ONNX Runtime has no CUDA provider: {_GET_CUDA}")
        if next(iter(metadata.distributions(name="onnxruntime")), None):
            raise BackendError(f"onnxruntime and onnxruntime-gpu overwrite each other: {_GET_CUDA}")
        onnxruntime.preload_dlls()

    def precisions(self, bundle: Bundle) -> list[str]:
        return ["fp32"]

    def load(self, bundle: Bundle, name: str, precision: str) -> CudaGraph:
        remedy = "check the driver with nvidia-smi, and that CUDA 13 and cuDNN 9 are installed"
        try:
            # TensorFloat-32, the default, is too coarse for the test of a float32 graph.
            graph = CudaGraph.load(bundle.folder / name, (_CUDA, {"use_tf32": 0}))
        except BundleError as error:
            raise BackendError(f"CUDA failed: {remedy}. In detail: {error}") from None
        if graph.session.get_providers()[0] != _CUDA:  # It falls back whatever it is told.
            raise BackendError(f"ONNX Runtime found no usable GPU: {remedy}")
        graph.session.disable_fallback()
        return graph
