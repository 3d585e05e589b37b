import shutil

import onnx
import pytest
import torch

from frigid import BundleError, Elucidator, InputError, Spectrum, bundle
from frigid.bundle import Bundle
from frigid_export import conversion, graphs
from frigid_export.bundling import export_bundle
from frigid_training import checkpoints
from released import STORED, assert_answers_as_stored
from samples import ROOT, invented_spectrum

STARTER_CHECKPOINTS = ROOT / "bundles" / "starter"

# TensorRT's ONNX parser accepts all of these.
PLAIN_OPERATIONS = """
    Abs Add And Cast Clip Concat Constant ConstantOfShape Div Equal Expand Floor Gather Gelu Gemm
    Greater GreaterOrEqual LayerNormalization Less LessOrEqual MatMul Max Min Mul Not Or Pad Pow
    Range ReduceMax ReduceMin ReduceSum Relu Reshape Shape Sigmoid Slice Softmax Split Squeeze Sub
    Cos GatherElements Log Mod Sin Tanh Transpose Unsqueeze Where
"""


@pytest.fixture(params=["tiny", "starter"])
def folder(request):
    return (
        request.getfixturevalue("tiny_bundle") if request.param == "tiny" else Bundle.open().folder
    )


def test_graphs_hold_only_plain_operations_and_no_paths(folder):
    for path in set(folder.glob("*.onnx")) - set(folder.glob("*.int8.onnx")):
        model = onnx.load(path, load_external_data=False)
        assert {node.op_type for node in model.graph.node} <= set(PLAIN_OPERATIONS.split())
        assert b'.py"' not in model.SerializeToString()


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_bundle_of_the_published_design_answers(tiny_bundle, preset):
    """The tiny recipe has BRICS cuts, symbol tokens and a plain BERT, unlike the starter."""
    with Elucidator(tiny_bundle) as model:
        result = model.generate(Spectrum(**invented_spectrum("CCOCCO")), preset=preset)
    assert result.candidates
    assert preset == "paper" or {c.formula for c in result.candidates} == {"C4H10O2"}


@torch.no_grad()
def test_the_starter_bundle_is_the_export_of_the_starter_checkpoints():
    starter = Bundle.open()
    for name in (checkpoints.MIST, checkpoints.DENOISER, checkpoints.ICEBERG):
        assert starter.manifest.provenance[name] == bundle.checksum(STARTER_CHECKPOINTS / name)
    torch.manual_seed(1)
    mist, denoiser = (
        f(STARTER_CHECKPOINTS)[0] for f in (checkpoints.load_mist, checkpoints.load_denoiser)
    )
    for spec in (
        graphs.mist_graph(mist),
        graphs.conditioner_graph(denoiser),
        graphs.step_graph(denoiser),
    ):
        assert conversion.reproduces(starter.folder / spec.file, conversion.cases(spec), "fp32")


def test_the_graphs_hold_no_second_copy_of_the_weights():
    sizes = {path.name: path.stat().st_size for path in Bundle.open().folder.iterdir()}
    graphs = sum(sizes[name] for name in Bundle.open().manifest.graphs)
    assert graphs < sum(sizes[name] for name in bundle.WEIGHTS.values()) / 20


def test_a_pair_of_the_published_design_gets_int8_graphs_that_agree(tiny_bundle):
    for name in bundle.GENERATOR, bundle.INTENSITY:
        model = onnx.load(tiny_bundle / bundle.INT8[name])
        assert sum(node.op_type == "MatMulIntegerToFloat" for node in model.graph.node) > 3
    found = []
    for precision in "int8", "fp32":
        with Elucidator(tiny_bundle, "cpu", precision=precision) as model:
            found.append(model.simulate("CCOC(C)=O"))
    assert found[0] != found[1]
    assert found[0].intensity @ found[0].mz == pytest.approx(found[1].intensity @ found[1].mz, 0.1)


@pytest.fixture
def quick_export(tiny_bundle, monkeypatch):
    """Tracing is slow, so reuse the graphs of the tiny bundle."""
    monkeypatch.setattr(conversion, "to_onnx", lambda spec: onnx.load(tiny_bundle / spec.file))


@pytest.mark.usefixtures("quick_export")
def test_a_graph_that_disagrees_leaves_the_old_bundle_whole(
    tiny_bundle, tiny_checkpoints, tmp_path
):
    target = shutil.copytree(tiny_bundle, tmp_path / "bundle")
    source = shutil.copytree(tiny_checkpoints, tmp_path / "changed")
    network, header = checkpoints.load_denoiser(source)
    network.backbone.output_bias.data += 1
    checkpoints.save(source / checkpoints.DENOISER, header, network)
    with pytest.raises(BundleError, match=r"step\.onnx disagrees"):
        export_bundle(source, target)
    assert Bundle.open(target).manifest == Bundle.open(tiny_bundle).manifest
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "changed"]


@pytest.mark.usefixtures("quick_export")
def test_export_deletes_none_of_the_users_files(tiny_bundle, tiny_checkpoints, tmp_path):
    target = shutil.copytree(tiny_bundle, tmp_path / "bundle")
    (target / "README.md").write_text("mine")
    export_bundle(tiny_checkpoints, target)
    assert (target / "README.md").read_text() == "mine"
    assert "README.md" not in Bundle.open(target).manifest.files

    (tmp_path / "manifest.json").write_text('{"of": "another program"}')
    with pytest.raises(InputError, match="other files"):
        export_bundle(tiny_checkpoints, tmp_path)


def test_a_damaged_checkpoint_is_named(tiny_checkpoints, tmp_path):
    name = "mist.safetensors"
    (tmp_path / name).write_bytes((tiny_checkpoints / name).read_bytes()[:5000])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        export_bundle(tmp_path, tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_checkpoints_of_format_1_export_with_their_calibration(tmp_path):
    export_bundle(STORED / "cached" / "checkpoints", tmp_path)
    assert Bundle.open(tmp_path).manifest.format == bundle.FORMAT
    assert_answers_as_stored(tmp_path, STORED / "cached" / "answers.json")
