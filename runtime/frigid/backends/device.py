"""One CUDA stream, and the memory and recordings that belong to it."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from frigid.arrays import Array
from frigid.errors import BackendError

GET_TENSORRT = 'pip install "frigid-ms[tensorrt]", or "frigid-ms[tensorrt-rtx]" for an RTX card'


def cuda_runtime() -> ModuleType:
    try:
        return import_module("cuda.bindings.runtime")
    except ImportError:
        raise BackendError(f"cuda-bindings is not installed: {GET_TENSORRT}") from None


def call(name: str, *arguments: object) -> Any:
    """A function of the CUDA runtime, with its status checked."""
    try:
        status, *values = getattr(cuda_runtime(), name)(*arguments)
    except RuntimeError as error:  # Its library is missing.
        raise BackendError(f"{name} failed ({error}): install NVIDIA's driver") from None
    if status:
        raise BackendError(f"{name} failed with {status.name}: check the GPU with nvidia-smi")
    return values[0] if values else None


def gpu_name() -> str:
    properties = call("cudaGetDeviceProperties", 0)
    return f"{properties.name.decode()} sm{properties.major}{properties.minor}"


class Stream:
    """For one thread at a time. Copies are ordered, and complete only after `wait`."""

    def __init__(self) -> None:
        self._cuda = cuda_runtime()
        self.handle = call("cudaStreamCreateWithFlags", self._cuda.cudaStreamNonBlocking)
        self._allocated: list[int] = []

    def allocate(self, size: int) -> int:
        self._allocated.append(int(call("cudaMalloc", max(size, 1))))  # Never a null address.
        return self._allocated[-1]

    def upload(self, address: int, contiguous: Array) -> None:
        self._copy(address, contiguous.ctypes.data, contiguous.nbytes, "HostToDevice")

    def download(self, contiguous: Array, address: int) -> None:
        self._copy(contiguous.ctypes.data, address, contiguous.nbytes, "DeviceToHost")

    def move(self, target: int, source: int, size: int) -> None:
        self._copy(target, source, size, "DeviceToDevice")

    def record(self, work: Callable[[], None]) -> object:
        """A CUDA graph of what `work` puts on the stream, which is not carried out now."""
        mode = self._cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        call("cudaStreamBeginCapture", self.handle, mode)
        graph = None
        try:
            try:
                work()
            finally:
                graph = call("cudaStreamEndCapture", self.handle)
            return call("cudaGraphInstantiate", graph, 0)
        finally:
            if graph is not None:
                call("cudaGraphDestroy", graph)

    def replay(self, recording: object) -> None:
        call("cudaGraphLaunch", recording, self.handle)

    def forget(self, recording: object) -> None:
        call("cudaGraphExecDestroy", recording)

    def wait(self) -> None:
        call("cudaStreamSynchronize", self.handle)

    def close(self) -> None:
        """Statuses are ignored: after a fault every call fails, and the first error matters."""
        while self._allocated:
            self._cuda.cudaFree(self._allocated.pop())
        self._cuda.cudaStreamDestroy(self.handle)

    def _copy(self, target: int, source: int, size: int, way: str) -> None:
        if size:
            kind = getattr(self._cuda.cudaMemcpyKind, f"cudaMemcpy{way}")
            call("cudaMemcpyAsync", target, source, size, kind, self.handle)
