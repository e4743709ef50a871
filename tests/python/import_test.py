"""caffe.import_onnx and its command."""

from pathlib import Path

import numpy as np
import pytest

import caffe
from export_support import Runtime, assert_agree, onnx
from pycaffe_support import CONVOLUTIONAL, load, noise, tool

pytest.importorskip("onnx.numpy_helper")
pytest.importorskip("onnx.shape_inference")
pytestmark = pytest.mark.usefixtures("scratch")

SHAPE = (2, 4, 5, 6)


def node(text, **attributes):
    """Makes a node from "OUTPUT = OPERATOR INPUT..."."""
    output, _, operator, *inputs = text.split()
    return onnx.helper.make_node(operator, inputs, [output], name=f"{output}_node", **attributes)


def save(nodes, constants=None, shape=SHAPE, opset=17):
    arrays = {name: np.asarray(value) for name, value in (constants or {}).items()}
    arrays = {name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    graph = onnx.helper.make_graph(
        nodes,
        "model",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=8)
    onnx.save(onnx.shape_inference.infer_shapes(model), "m.onnx")


PATTERNS = {
    "Swish": ([node("s = Sigmoid x"), node("y = Mul x s")], {}),
    "HardSwish": ([node("s = HardSigmoid x", alpha=1 / 6), node("y = Mul s x")], {}),
    "Clip": ([node("y = Clip x low high")], {"low": 0.0, "high": 0.6}),
    "Pooling": ([node("y = ReduceMean x", axes=[2, 3])], {}),
    "ShuffleChannel": (
        [node("a = Reshape x apart"), node("b = Transpose a", perm=[0, 2, 1, 3, 4]), node("y = Reshape b together")],
        {"apart": [2, 2, 2, 5, 6], "together": SHAPE},
    ),
    "GELU": (
        [node("a = Div x root"), node("b = Erf a"), node("c = Add b one"), node("d = Mul x c"), node("y = Mul d half")],
        {"root": 2**0.5, "one": 1.0, "half": 0.5},
    ),
    "Pooling Convolution Sigmoid Flatten Scale": (
        [node("m = GlobalAveragePool x"), node("c = Conv m w"), node("g = Sigmoid c"), node("y = Mul x g")],
        {"w": noise(4, 4, 1, 1)},
    ),
    "Convolution BatchNorm Scale ReLU": (
        [
            node("c = Conv x w", group=2, pads=[1, 0, 1, 0], strides=[2, 1]),
            node("n = BatchNormalization c v v v v"),
            node("y = Relu n"),
        ],
        {"w": noise(4, 2, 3, 2), "v": [0.5, 1, 2, 3]},
    ),
    "Flatten InnerProduct": (
        [node("f = Flatten x"), node("y = Gemm f w b", transB=1)],
        {"w": noise(3, 120), "b": noise(3)},
    ),
}


@pytest.mark.parametrize("types", PATTERNS)
def test_a_pattern_comes_back_as_our_layers(types):
    save(*PATTERNS[types])
    assert caffe.import_onnx("m.onnx", "net.prototxt").difference < 1e-5
    net = caffe.Net("net.prototxt", "net.caffemodel", caffe.TEST)
    assert [layer.type for layer in net.layers if layer.type not in ("Input", "Split")] == types.split()
    assert (net.inputs, net.outputs) == (["x"], ["y"])
    assert_agree(net.forward(x=noise(*SHAPE))["y"], Runtime("m.onnx")(x=noise(*SHAPE))["y"])


@pytest.mark.parametrize("attributes", [{}, {"ceil_mode": 1}, {"pads": [1, 1, 1, 1]}, {"pads": [0, 0, 1, 1]}], ids=str)
@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_pooling_keeps_its_borders(operator, attributes):
    save([node(f"y = {operator} x", kernel_shape=[3, 3], strides=[2, 2], **attributes)])
    caffe.import_onnx("m.onnx", "net.prototxt", check=False)
    net = caffe.Net("net.prototxt", "net.caffemodel", caffe.TEST)
    assert_agree(net.forward(x=noise(*SHAPE))["y"], Runtime("m.onnx")(x=noise(*SHAPE))["y"])


def test_our_own_export_comes_back_through_the_command():
    net = load(CONVOLUTIONAL.replace("batch_norm_param { use_global_stats: false }", ""))
    for blob in net.params["norm"]:
        blob.data[...] = 2
    net.save("net.caffemodel")
    caffe.export("net.prototxt", "net.caffemodel", "m.onnx")
    tool("import --model m.onnx --output back.prototxt")
    back, data = caffe.Net("back.prototxt", "back.caffemodel", caffe.TEST), noise(3, 8, 6, 6)
    assert_agree(back.forward(data=data)["fc"], net.forward(data=data)["fc"], 1e-6)
    assert "back.prototxt exists" in tool("import --model m.onnx --output back.prototxt", status=1).stderr


def test_a_recorded_layer_is_not_trusted_once_the_graph_is_edited():
    top_two = 'layer { name: "best" type: "ArgMax" bottom: "fc" top: "best" argmax_param { top_k: 2 } }'
    load(CONVOLUTIONAL + top_two).save("net.caffemodel")
    caffe.export("net.prototxt", "net.caffemodel", "m.onnx")
    caffe.import_onnx("m.onnx", "back.prototxt")
    assert "top_k: 2" in Path("back.prototxt").read_text()
    model = onnx.load("m.onnx")
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Sigmoid"
    onnx.save(model, "m.onnx")
    with pytest.raises(caffe.Error, match="TopK cannot be imported"):
        caffe.import_onnx("m.onnx", "edited.prototxt")


def test_a_missing_operator_is_named_with_its_node():
    save([node("s = Sin x"), node("y = Relu s")])
    with pytest.raises(caffe.Error, match=r"(?s)m.onnx.*(Sin.*s_node|s_node.*Sin)"):
        caffe.import_onnx("m.onnx", "net.prototxt")
    assert [file.name for file in Path().iterdir()] == ["m.onnx"]


def test_an_open_size_has_to_be_given():
    save([node("y = Relu x")], shape=("batch", 3, "height", "width"))
    with pytest.raises(caffe.Error, match="--shape"):
        caffe.import_onnx("m.onnx", "net.prototxt")
    assert caffe.import_onnx("m.onnx", "net.prototxt", shapes={"x": (1, 3, 4, 4)}).outputs == {"y": (1, 3, 4, 4)}


def test_a_damaged_file_is_an_error_or_a_model():
    save(*PATTERNS["Convolution BatchNorm Scale ReLU"])
    whole, random, errors = Path("m.onnx").read_bytes(), np.random.default_rng(1), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        Path("m.onnx").write_bytes(damaged)
        try:
            assert caffe.import_onnx("m.onnx", "net.prototxt", overwrite=True).difference <= 1e-4
        except caffe.Error:
            errors += 1
    assert 30 < errors < 150
