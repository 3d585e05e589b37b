import numpy as np
import onnx
import onnxruntime
import pytest

from frigid.backends import self_test
from frigid.backends.engines import Engine, tensorrt_library
from frigid.backends.onnx import CpuGraph
from frigid.bundle import KNOWN_ANSWERS, Bundle
from frigid_export.engines import main
from frigid_export.half import to_fp16


@pytest.fixture(params=["tiny", "starter"])
def opened(request):
    return Bundle.open(request.getfixturevalue("tiny_bundle") if request.param == "tiny" else None)


def test_tensorrt_builds_every_graph(opened):
    assert main([str(opened.folder)]) == 0
    for name in opened.manifest.graphs:
        assert len(Engine.of(opened, name, "fp16", tensorrt_library()).read()) > 10_000


def force_rounding(graph):
    """On a CPU, ONNX Runtime would drop each pair of casts, and compute in float32 throughout."""
    nodes = []
    for node in graph.node:
        nodes.append(node)
        if (name := node.output[0]).endswith((".fp16", ".narrow")):
            node.output[0] += ".0"
            nodes.append(onnx.helper.make_node("Identity", [f"{name}.0"], [f"{name}.1"]))
            nodes.append(onnx.helper.make_node("Identity", [f"{name}.1"], [name]))
    del graph.node[:]
    graph.node.extend(nodes)


def test_the_half_precision_graphs_give_the_known_answers(opened):
    answers, options = dict(np.load(opened.folder / KNOWN_ANSWERS)), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for name in opened.manifest.graphs:
        model = to_fp16(onnx.load(opened.folder / name))
        narrow = {
            node.op_type for node in model.graph.node if any(".fp16" in i for i in node.input)
        }
        assert narrow <= {"MatMul", "Gemm"}
        force_rounding(model.graph)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        graph, case = (
            CpuGraph(session, [o.name for o in session.get_outputs()]),
            self_test.part(answers, name),
        )
        assert self_test.agrees(graph, case, self_test.TOLERANCES["fp16"] / 4)
        assert not self_test.agrees(graph, case, 1e-6), "it is not computed in float16"
