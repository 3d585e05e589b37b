"""Back ends, which run a bundle's graphs."""

from frigid.backends.interface import Backend, Graph
from frigid.errors import InputError

BACKENDS = ("auto", "cpu")

__all__ = ["BACKENDS", "Backend", "Graph", "open_backend"]


def open_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"there is no back end {name!r}: choose from {', '.join(BACKENDS)}")
    from frigid.backends.onnx_cpu import OnnxCpu  # A client has no use for ONNX Runtime.

    return OnnxCpu()
