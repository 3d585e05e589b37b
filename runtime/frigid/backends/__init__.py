"""Back ends, which run a bundle's graphs."""

from frigid.backends.interface import Backend, Graph
from frigid.errors import InputError

BACKENDS = ("tensorrt", "cuda", "cpu")  # in the order that "auto" tries them
PRECISIONS = ("int8", "fp16", "fp32")

__all__ = ["BACKENDS", "PRECISIONS", "Backend", "Graph", "open_backend"]


def open_backend(name: str) -> Backend:
    """Raises `BackendError` if it cannot run here. A client never pays for these imports."""
    if name == "tensorrt":
        from frigid.backends.tensorrt import TensorRt

        return TensorRt()
    if name not in BACKENDS:
        raise InputError(f"there is no back end {name!r}: choose auto, {', '.join(BACKENDS)}")
    from frigid.backends.onnx import OnnxCpu, OnnxCuda

    return OnnxCuda() if name == "cuda" else OnnxCpu()
