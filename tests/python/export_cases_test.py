"""Exports the conformance nets and the zoo, and compares the results with the original programs' and with ours."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

import caffe
from caffe._definition import Definition
from caffe._onnx.layers import CONVERTERS
from export_support import Runtime, assert_agree
from pycaffe_support import ROOT

CASES = ROOT / "tests/conformance"
ZOO = Path(os.environ.get("DEMITASSE_ZOO", "/nowhere"))
needs_zoo = pytest.mark.skipif(not ZOO.is_dir(), reason="DEMITASSE_ZOO is not set")


def text(value):
    return value.decode() if isinstance(value, bytes) else str(value)


def arrays(step, group):
    names = []
    if group in step:
        step[group].visit(names.append)
    return {name: step[group][name][()] for name in names if isinstance(step[group][name], h5py.Dataset)}


def settings_of(case):
    with h5py.File(case) as file:
        settings = {key: text(value) for key, value in file.attrs.items()}
    return settings, {"level": int(settings.get("level", 0)), "stages": settings.get("stages", "").split()}


def is_exportable(case):
    settings, state = settings_of(case)
    if "model" not in settings:
        return False
    layers = [resolved.layer for resolved in Definition(case.parent / settings["model"]).resolve(caffe.TEST, **state)]
    types = {layer.param.type for layer in layers} - {"Input", "ImageCounter", "Silence"}
    if "MILFrameLoss" in types:  # This layer can be exported only if it has tops for its frames.
        types.discard("StructureFrameAccuracy")
        if any(layer.param.type == "MILFrameLoss" and len(layer.param.top) < 2 for layer in layers):
            return False
    return bool(types) and types <= CONVERTERS.keys() - {"DummyData"}


def check_case(case, scratch):
    """Exports a case and checks it. A TRAIN case's stored values do not apply, so our TEST net supplies them."""
    settings, state = settings_of(case)
    model, weights, output = case.parent / settings["model"], scratch / "net.caffemodel", scratch / "net.onnx"
    net = caffe.Net(model, caffe.TEST, **state)
    if "weights" in settings:
        net.copy_from(case.parent / settings["weights"])
    shapes = None
    with h5py.File(case) as step:
        while step is not None:
            parameters = {tuple(name.rsplit("/", 1)): value for name, value in arrays(step, "params").items()}
            for (layer, index), value in parameters.items():
                net.params[layer][int(index)].data[...] = value
            given = arrays(step, "inputs")
            inputs = {name: given.get(name, net.blobs[name].data.copy()) for name in net.inputs}
            for name, value in inputs.items():
                net.blobs[name].reshape(*value.shape)
            before, shapes = shapes, [value.shape for value in inputs.values()]
            if parameters or shapes != before:
                net.save(weights)
                exported = caffe.export(model, weights, output, check=inputs, **state)
                assert exported.difference <= 1e-4
                runtime = Runtime(output)
                net.reset_state()

            expected = net.forward(**inputs)
            if settings.get("phase", "TEST") == "TEST":
                expected = expected | arrays(step, "outputs")
            outputs = runtime(**inputs)
            # An input that is overwritten in place keeps its name, so the output is named INPUT/LAYER.
            outputs |= {name.partition("/")[0]: outputs[name] for name in outputs if name.partition("/")[0] in inputs}
            assert outputs.keys() & expected.keys()
            for name in outputs.keys() & expected.keys():
                assert_agree(outputs[name], expected[name], max(float(settings.get("tolerance", 0)), 1e-4))
            step = step.get("next")
    return net


NOT_IMPORTED = {"ConvLSTM", "Embed", "LSTM", "LocalProduct", "Lstm", "MILFrameLoss", "RNN"}
EXPORTABLE = [case for case in sorted(CASES.rglob("*.case.h5")) if is_exportable(case)]


@pytest.mark.parametrize("case", EXPORTABLE, ids=lambda case: str(case.relative_to(CASES)))
def test_a_conformance_case(case, tmp_path):
    net = check_case(case, tmp_path)
    if NOT_IMPORTED.isdisjoint(layer.type for layer in net.layers):
        shapes = {name: net.blobs[name].shape for name in Runtime(tmp_path / "net.onnx").inputs}
        assert caffe.import_onnx(tmp_path / "net.onnx", tmp_path / "back.prototxt", shapes=shapes).difference <= 1e-4


def test_the_cases_are_found():
    assert len(EXPORTABLE) >= 360


@needs_zoo
@pytest.mark.parametrize(
    "case",
    [
        "caffe/mtcnn/det1/det1",
        "caffe/mtcnn/det2/det2",
        "caffe/mtcnn/det3/det3",
        "caffe/slim-320/slim-320-trunk",
        "ssd/wechat_qrcode/detect",
        "darknet/yolo-fastest-1.1/dog",
        "situation/head",
    ],
)
def test_a_pretrained_net(case, tmp_path):
    check_case(ZOO / f"{case}.case.h5", tmp_path)


@needs_zoo
def test_the_face_detector_with_its_head(tmp_path):
    model, weights = (ZOO / f"caffe/slim-320/slim-320.{extension}" for extension in ("prototxt", "caffemodel"))
    assert caffe.export(model, weights, tmp_path / "net.onnx").difference <= 1e-4


@needs_zoo
def test_a_yolo_finds_what_the_detector_does(tmp_path):
    folder = ZOO / "darknet/yolo-fastest-1.1"
    files = folder / "yolo-fastest-1.1.cfg", folder / "yolo-fastest-1.1.weights"
    caffe.export(*files, tmp_path / "net.onnx", check=False)
    with h5py.File(folder / "dog.case.h5") as case:
        pixels = np.rint(255 * case["inputs/data"][0]).astype(np.uint8)
    found = caffe.BoxDetector(*files).detect(pixels.transpose(1, 2, 0))
    rows = Runtime(tmp_path / "net.onnx")(data=[0 * pixels, pixels / 255])["detections"][0, 0]
    assert len(found) >= 3
    assert_agree(
        rows[:, :3], np.array(sorted(([1, box.label, box.score] for box in found), key=lambda r: (r[1], -r[2])))
    )


def randomize(net):
    """Sets weights that keep the activations near 1, so that neither a softmax nor a sigmoid hides a difference."""
    random = np.random.default_rng(1)
    for name, blobs in net.params.items():
        kind = net.layer_dict[name].type
        for index, blob in enumerate(blobs if kind != "ImageCounter" else []):
            noise = 2 * random.random(blob.shape, np.float32) - 1
            is_gain = (kind, index) in (("BatchNorm", 1), ("BatchNorm", 2), ("Scale", 0))
            blob.data[...] = noise * (3.5 / noise[0].size) ** 0.5 if noise.ndim > 1 else is_gain + 0.2 * noise


@needs_zoo
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("caffe/resnet50/ResNet-50-deploy.prototxt", {"blobs": ["fc1000", "prob"]}),
        ("caffe/bvlc/models/bvlc_googlenet/deploy.prototxt", {"blobs": ["loss3/classifier", "prob"]}),
        ("ssd/mobilenet_ssd/deploy.prototxt", {}),
        ("darknet/yolov4-tiny.cfg", {"threshold": 0.4}),
    ],
)
def test_a_famous_net_with_random_weights(model, options, tmp_path):
    net = caffe.Net(ZOO / model, caffe.TEST)
    randomize(net)
    net.save(tmp_path / "net.caffemodel")
    exported = caffe.export(ZOO / model, tmp_path / "net.caffemodel", tmp_path / "net.onnx", **options)
    assert exported.difference <= 1e-4
    assert exported.inputs["data"][0] == "batch"
