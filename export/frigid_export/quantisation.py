"""The int8 form of a graph, for the CPU.

The scales of the activations are fixed at export. ONNX Runtime's dynamic quantisation takes them
from the batch, which would make each sample depend on its neighbours.
"""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from frigid.arrays import Array
from frigid.backends.onnx import CpuGraph

_LARGEST_CODE = 64  # Beyond this, sums overflow on processors without VNNI.
_HEADROOM = 1.1  # over the range that calibration saw
_DOMAIN = "com.microsoft"


def to_int8(model: onnx.ModelProto, calibration: Iterable[Mapping[str, Array]]) -> onnx.ModelProto:
    quantised = onnx.ModelProto()
    quantised.CopyFrom(model)
    graph = quantised.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:  # The exporter leaves a weight that is used twice untransposed.
        if node.op_type == "Transpose" and constants.get(node.input[0], np.empty(0)).ndim == 2:
            constants[node.output[0]] = constants[node.input[0]].T
    # A concatenation joins features of different scales, which one step size would not suit.
    mixed = {node.output[0] for node in graph.node if node.op_type == "Concat"}
    products = {
        node.output[0]: node
        for node in model.graph.node
        if node.op_type == "MatMul" and node.input[1] in constants and node.input[0] not in mixed
    }
    ranges = _ranges(model, sorted({node.input[0] for node in products.values()}), calibration)

    def constant(name: str, value: Array) -> str:
        if name not in constants:
            constants[name] = value
            graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    nodes = []
    for node in model.graph.node:
        if node.op_type == "Add" and node.input[0] in products and node.input[1] in constants:
            (x, name), bias = products[node.input[0]].input, node.input[1]
            if x in ranges:  # Several products may read one activation.
                low, high = ranges.pop(x)
                step = max(high - low, 1e-6) / 255
                scale = constant(f"{x}.scale", np.array(step, np.float32))
                zero = constant(f"{x}.zero", np.array(round(-low / step), np.uint8))
                nodes.append(helper.make_node("QuantizeLinear", [x, scale, zero], [f"{x}.codes"]))
            scales = np.abs(constants[name]).max(axis=0).clip(1e-12) / _LARGEST_CODE
            codes = constant(f"{name}.codes", np.rint(constants[name] / scales).astype(np.int8))
            inputs = [f"{x}.codes", codes, f"{x}.scale", constant(f"{name}.scale", scales)]
            node = helper.make_node(
                "MatMulIntegerToFloat",
                [*inputs, f"{x}.zero", "", bias],
                node.output,
                domain=_DOMAIN,
            )
        nodes.append(node)
    _replace_nodes(graph, nodes)
    quantised.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    return quantised


def loaded(model: onnx.ModelProto) -> CpuGraph:
    """A model that has no file, as the CPU back end would run it."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        return CpuGraph.load(path)


def _ranges(
    model: onnx.ModelProto, names: Sequence[str], calibration: Iterable[Mapping[str, Array]]
) -> dict[str, tuple[float, float]]:
    """The interval, zero included, in which each of the named activations lies."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    ranges = dict.fromkeys(names, (0.0, 0.0))
    for outputs in map(loaded(probed).run, calibration):
        for name, (low, high) in ranges.items():
            seen = _HEADROOM * outputs[name]
            ranges[name] = float(seen.min(initial=low)), float(seen.max(initial=high))
    return ranges


def _replace_nodes(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    """Keep only the nodes and weights that the outputs still need."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    del graph.node[:]
    graph.node.extend(reversed(kept))
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)
