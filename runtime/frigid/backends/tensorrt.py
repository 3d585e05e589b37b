"""Running cached engines with TensorRT or TensorRT-RTX."""

import logging
import math
import threading
import weakref
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from frigid.arrays import Array
from frigid.backends.buckets import pad_step
from frigid.backends.device import Stream, gpu_name
from frigid.backends.engines import Engine, is_rtx, tensorrt_library
from frigid.backends.interface import MOST_MOLECULES, MOST_SEQUENCES
from frigid.bundle import STEP, Bundle
from frigid.errors import BackendError

log = logging.getLogger(__name__)

Shapes = dict[str, tuple[int, ...]]

_MOST_RECORDINGS = 256


@cache
def tensorrt_logger(library: ModuleType) -> Any:
    """TensorRT keeps the first one that it is given, and by default prints."""

    class Logger(library.ILogger):  # type: ignore[misc,name-defined]
        def log(self, severity: Any, message: str) -> None:
            is_error = int(severity) <= int(library.ILogger.Severity.ERROR)
            log.log(logging.ERROR if is_error else logging.DEBUG, "%s", message)

    return Logger()


class TensorRt:
    name = "tensorrt"
    slots_per_run = 8192
    fewest_per_run = MOST_SEQUENCES
    molecules_per_run = MOST_MOLECULES

    def __init__(self) -> None:
        self._library = tensorrt_library()
        gpu_name()  # Without a GPU, this says why.
        self._runtime = self._library.Runtime(tensorrt_logger(self._library))
        self._graphs: list[EngineGraph] = []

    def precisions(self, bundle: Bundle) -> list[str]:
        def is_missing(precision: str) -> bool:
            return not Engine.of(bundle, STEP, precision, self._library).path.exists()

        return sorted(("fp16", "fp32"), key=is_missing)

    def load(self, bundle: Bundle, name: str, precision: str) -> "EngineGraph":
        engine = Engine.of(bundle, name, precision, self._library)
        if (loaded := self._runtime.deserialize_cuda_engine(engine.read())) is None:
            raise BackendError(f"{engine.library} refuses {engine.path}: delete and rebuild it")
        self._graphs.append(EngineGraph(self._library, loaded, engine))
        self._graphs[-1].allocate()
        return self._graphs[-1]

    def close(self) -> None:
        while self._graphs:
            self._graphs.pop().close()


@dataclass
class _Launcher:
    context: Any
    runs: int = 0
    recording: object = None


class EngineGraph:
    """Runs take turns on one stream, in buffers that fit the profile's largest shapes.

    A CUDA graph holds the state of its context, so each recorded shape has a context of its own.
    They share the buffers and the scratch memory.
    """

    def __init__(self, library: ModuleType, loaded: Any, engine: Engine) -> None:
        self._library, self._loaded, self._engine = library, loaded, engine
        self._is_step = engine.graph == STEP
        names = [loaded.get_tensor_name(i) for i in range(loaded.num_io_tensors)]
        self._types = {n: np.dtype(library.nptype(loaded.get_tensor_dtype(n))) for n in names}
        self._inputs = [n for n in names if loaded.get_tensor_mode(n) == library.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name not in self._inputs]
        self._launchers: OrderedDict[str, _Launcher] = OrderedDict()
        self._buffers: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._spare: list[dict[str, int]] = []  # buffers that bound constants have left
        self._resident: object = None  # marks the constants that the input buffers hold
        self._lock, self._stream = threading.Lock(), Stream()

    def allocate(self) -> None:
        self._scratch = self._stream.allocate(self._loaded.device_memory_size_v2)
        context = self._new_context()
        largest = {n: tuple(self._loaded.get_tensor_profile_shape(n, 0)[2]) for n in self._inputs}
        self._set_shapes(context, largest)
        for name, kind in self._types.items():
            self._sizes[name] = math.prod(context.get_tensor_shape(name)) * kind.itemsize
            self._buffers[name] = self._stream.allocate(self._sizes[name])

    def run(self, inputs: Mapping[str, Array], bound: "Bound | None" = None) -> dict[str, Array]:
        arrays = self._prepared(inputs)
        shapes = (bound.shapes if bound else {}) | {name: a.shape for name, a in arrays.items()}
        with self._lock:
            launcher = self._launcher(shapes)  # It refuses what the buffers cannot hold.
            outputs = {
                name: np.empty(tuple(launcher.context.get_tensor_shape(name)), self._types[name])
                for name in self._outputs
            }
            if self._is_step:
                outputs["logits"] = outputs["logits"][: len(inputs["wanted"])]
            try:
                self._make_resident(bound)
                for name, array in arrays.items():
                    self._stream.upload(self._buffers[name], array)
                self._launch(launcher)
                for name, array in outputs.items():
                    self._stream.download(array, self._buffers[name])
            finally:
                self._stream.wait()
        if "fresh" in outputs:
            outputs["fresh"] = outputs["fresh"][
                :, : len(inputs["tokens"]), :, : len(inputs["window"])
            ]
        return outputs

    def bind(self, constants: Mapping[str, Array]) -> "Bound":
        arrays = self._prepared(constants)
        if large := [name for name, array in arrays.items() if array.nbytes > self._sizes[name]]:
            raise BackendError(f"{', '.join(large)} is beyond the limits of {self._engine.path}")
        with self._lock:
            buffers = self._spare.pop() if self._spare else {}
            for name, array in arrays.items():
                if name not in buffers:
                    buffers[name] = self._stream.allocate(self._sizes[name])
                self._stream.upload(buffers[name], array)
            self._stream.wait()
        bound = Bound(self, arrays, buffers, object())
        weakref.finalize(bound, self._spare.append, buffers)
        return bound

    def close(self) -> None:
        with self._lock:
            try:
                while self._launchers:
                    self._drop_oldest()
            finally:
                self._loaded = None
                self._stream.close()

    def _prepared(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        padded = pad_step(inputs, self._engine.profile) if self._is_step else inputs
        return {name: np.ascontiguousarray(a, self._types[name]) for name, a in padded.items()}

    def _launcher(self, shapes: Shapes) -> _Launcher:
        if self._loaded is None:
            raise BackendError("the TensorRT back end is closed")
        key = repr(sorted(shapes.items())) if self._is_step else ""
        if (launcher := self._launchers.get(key)) is None:
            launcher = _Launcher(self._new_context())
        if not (self._is_step and launcher.runs):
            self._set_shapes(launcher.context, shapes)
        self._launchers[key] = launcher
        self._launchers.move_to_end(key)
        if len(self._launchers) > _MOST_RECORDINGS:
            self._drop_oldest()
        return launcher

    def _new_context(self) -> Any:
        strategy = self._library.ExecutionContextAllocationStrategy.USER_MANAGED
        if is_rtx(self._library):  # It records for itself, once its kernels for a shape are made.
            config = self._loaded.create_runtime_config()
            config.set_execution_context_allocation_strategy(strategy)
            if self._is_step:
                config.cuda_graph_strategy = self._library.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
            strategy = config
        context = self._loaded.create_execution_context(strategy)
        self._check(context is not None, "make a context")
        context.set_device_memory(self._scratch, self._loaded.device_memory_size_v2)
        for name, address in self._buffers.items():
            self._check(context.set_tensor_address(name, address), f"take a buffer for {name}")
        return context

    def _set_shapes(self, context: Any, shapes: Shapes) -> None:
        for name in self._inputs:
            self._check(context.set_input_shape(name, shapes[name]), f"take {name} {shapes[name]}")

    def _make_resident(self, bound: "Bound | None") -> None:
        if bound and bound.mark is not self._resident:
            self._resident = None
            for name, array in bound.arrays.items():
                self._stream.move(self._buffers[name], bound.buffers[name], array.nbytes)
        self._resident = bound and bound.mark

    def _launch(self, launcher: _Launcher) -> None:
        def enqueue() -> None:
            self._check(launcher.context.execute_async_v3(int(self._stream.handle)), "run")

        # The first run of a shape does set-up work that must not be recorded.
        if self._is_step and launcher.runs and not (launcher.recording or is_rtx(self._library)):
            launcher.recording = self._stream.record(enqueue)
        if launcher.recording:
            self._stream.replay(launcher.recording)
        else:
            enqueue()
        launcher.runs += 1

    def _drop_oldest(self) -> None:
        _, launcher = self._launchers.popitem(last=False)
        if launcher.recording:
            self._stream.forget(launcher.recording)

    def _check(self, succeeded: bool, action: str) -> None:
        """TensorRT reports most failures by a false result."""
        if not succeeded:
            raise BackendError(f"the engine of {self._engine.graph} could not {action}")


@dataclass(frozen=True, eq=False)
class Bound:
    """An engine with constants that are already on the device."""

    graph: EngineGraph
    arrays: dict[str, Array]
    buffers: dict[str, int]
    mark: object

    @property
    def shapes(self) -> Shapes:
        return {name: array.shape for name, array in self.arrays.items()}

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return self.graph.run(inputs, self)

    def bind(self, constants: Mapping[str, Array]) -> "Bound":
        return self.graph.bind({**self.arrays, **constants})
