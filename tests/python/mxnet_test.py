"""MXNet's symbols and parameters, through the Python module and the commands."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from generate_symbol import FILE as SMALL_SSD
from generate_symbol import Symbol
from pycaffe_support import ROOT, assert_near, noise, tool, write

pytestmark = pytest.mark.usefixtures("scratch")

CASES = ROOT / "tests/conformance/mxnet"
SSD = CASES / "ssd_plain_deploy-symbol.json", CASES / "ssd_plain_deploy-0000.params"
SSD_FLAGS = f"--model {SSD[0]} --weights {SSD[1]}"


def symbol_of(op, **options):
    net = Symbol()
    return write("net-symbol.json", net.text(net.op(op, "node", net.variable("data"), **options)))


def classifier():
    net = Symbol()
    features = net.conv_norm("conv", net.variable("data"), 4, 3)
    scores = net.learned("FullyConnected", "fc", features, "weight bias", num_hidden=3)
    return write("net-symbol.json", net.text(net.op("SoftmaxOutput", "prob", scores, net.variable("prob_label"))))


def test_python_takes_the_size_from_the_array(device):
    net = caffe.Net(symbol_of("_mul_scalar", scalar=2))
    for shape in ((2, 3, 5, 7), (1, 1, 9, 4), (3, 2)):
        assert_near(net.forward(data=noise(*shape))["node_output"], 2 * noise(*shape))


def test_parameters_come_back_from_every_format():
    shapes, data = {"data": (2, 1, 5, 5)}, noise(2, 1, 5, 5)
    training = caffe.Net(classifier(), caffe.TRAIN, shapes=shapes)
    training.forward(data=data, prob_label=[0, 1])
    training.save("net.params")
    expected = caffe.Net("net-symbol.json", "net.params", shapes=shapes).forward(data=data)["prob_output"]
    tool("convert --model net-symbol.json --weights net.params --shape data=2x1x5x5 a.prototxt a.caffemodel")
    tool("convert --model a.prototxt --weights a.caffemodel again.params")
    assert Path("again.params").read_bytes() == Path("net.params").read_bytes()
    assert_near(caffe.Net("a.prototxt", "a.caffemodel").forward(data=data)["prob_output"], expected, 0)


def test_weights_for_another_size_ask_for_the_shape():
    caffe.Net(classifier(), shapes={"data": (1, 3, 5, 5)}).save("net.params")
    with pytest.raises(caffe.Error, match=r"fc_weight.*assumed to be 1 x 3 x 224 x 224.*--shape"):
        caffe.Net("net-symbol.json", "net.params")
    with pytest.raises(caffe.Error, match=r'a shape is given for "date".*"data"'):
        caffe.Net("net-symbol.json", shapes={"date": (1, 3, 5, 5)})


@pytest.mark.parametrize(
    ("op", "options", "complaint"),
    [
        ("ROIPooling", {}, r'net-symbol.json:3: node "node" \(ROIPooling\): we lack the operator'),
        ("Activation", {"act_type": "gelu"}, "act_type.*gelu"),
        ("Activation", {"act_type": "relu", "slope": 1}, "slope"),
        ("Pooling", {"kernel": (2, 2, 2)}, "kernel"),
        ("_mul_scalar", {"scalar": "two"}, "scalar.*two"),
    ],
)
def test_a_node_that_we_cannot_follow_is_named(op, options, complaint):
    with pytest.raises(caffe.Error, match=complaint):
        caffe.Net(symbol_of(op, **options))


def test_swapped_and_damaged_files_are_explained():
    assert "MXNet parameter file" in tool(f"check --model {SSD[1]}", status=1).stderr
    assert "MXNet symbol, not a solver" in tool(f"train --solver {SSD[0]}", status=1).stderr
    Path("cut.params").write_bytes(SSD[1].read_bytes()[:-99])
    assert "cut.params: is cut short" in tool(f"check --model {SSD[0]} --weights cut.params", status=1).stderr
    assert "not valid" in tool(f"check --model {write('cut.json', SSD[0].read_text()[:-99])}", status=1).stderr


def test_the_commands_take_the_size_from_a_flag():
    assert "--shape data=" in tool(f"check {SSD_FLAGS}").stderr
    assert "2 x 3 x 64 x 48" in tool(f"check {SSD_FLAGS} --shape data=2x3x64x48").stdout
    assert "Total Time" in tool(f"time {SSD_FLAGS} --shape data=2x3x64x48 --iterations 1 --cpu").stderr
    assert "--shape has" in tool(f"check {SSD_FLAGS} --shape 2x3x64x48", status=1).stderr
    tool(f"draw --model {SSD[0]} --shape data=2x3x64x48 --output net.dot")
    assert "MultiBoxDetection" in Path("net.dot").read_text()


def test_export_needs_the_size():
    pytest.importorskip("onnxruntime")
    assert "--shape data=" in tool(f"export {SSD_FLAGS} --output net.onnx", status=1).stderr
    assert caffe.export(*SSD, "net.onnx", shapes={"data": (1, 3, 64, 48)}).difference <= 1e-4


def test_detect_feeds_rgb_less_the_mean(device):
    pixels = np.random.default_rng(1).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(pixels).save("image.png")
    rows = caffe.Net(*SSD).forward(data=[(pixels - [123, 117, 104]).transpose(2, 0, 1)])["detection_output"][0]
    command = f"detect {SSD_FLAGS} --threshold 0.01 {'--gpu 0' if device == 'gpu' else '--cpu'} image.png"
    assert "--input_height" in tool(command, status=1).stderr
    for size in ("--input_height 64 --input_width 64", "--shape data=1x3x64x64"):
        found = [json.loads(line) for line in tool(f"{command} {size}").stdout.splitlines()]
        assert len(found) > 1
        assert_near([each["score"] for each in found], rows[rows[:, 0] >= 0, 1], 1e-3)


def write_solver(data, fields):
    shutil.copytree(CASES / "records", "records", dirs_exist_ok=True)
    return write(
        "solver.prototxt",
        f"""net: "{SMALL_SSD}" mxnet_data {{ height: 64 width: 64 batch_size: 4 {data} }} random_seed: 1
            type: "Adam" momentum: 0.9 base_lr: 0.002 lr_policy: "fixed" snapshot_prefix: "run" {fields}""",
    )


def test_an_ssd_learns_its_records_and_is_scored(device):
    plain = "mirror: false expand_param { prob: 0 } distort_param { hue_prob: 0 } batch_sampler { max_sample: 1 }"
    data = f'train: "records/boxes.rec" test: "records/boxes.lst" {plain}'
    write_solver(data, "max_iter: 150 test_iter: 1 test_interval: 150 test_initialization: false")
    flag = "--gpu 0" if device == "gpu" else "--cpu"
    trained = float(tool(f"train --solver solver.prototxt {flag}").stderr.split("detection_eval = ")[1].split()[0])
    assert trained > 0.8
    files = f"--model {SMALL_SSD} --weights run_iter_150.params --records records/boxes.lst"
    scored = tool(f"test {files} --shape data=3x3x64x64 {flag}").stdout
    assert float(scored.split("detection_eval = ")[1].split()[0]) == pytest.approx(trained, abs=1e-4)


def test_training_with_the_default_augmentation_resumes_exactly():
    write_solver('train: "records/boxes.rec" frozen_prefix: "stem1_"', "max_iter: 4 snapshot: 2")
    tool("train --solver solver.prototxt --cpu")
    whole = Path("run_iter_4.params").read_bytes()
    tool("train --solver solver.prototxt --cpu --snapshot run_iter_2.solverstate")
    assert Path("run_iter_4.params").read_bytes() == whole
    assert Path("run_earlier_1/run_iter_4.params").exists()
    before, after = (caffe.Net(SMALL_SSD, f"run_iter_{n}.params").params for n in (2, 4))
    assert np.array_equal(before["stem1"][0].data, after["stem1"][0].data)
    assert not np.array_equal(before["stem2"][0].data, after["stem2"][0].data)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("", "lacks `train`"),
        ('train: "records/boxes.rec" test: "records/boxes.rec"', "test_iter"),
        ('train: "records/boxes.rec" frozen_prefix: "conv1_"', "no variable's name"),
    ],
)
def test_a_faulty_solver_is_explained(data, complaint):
    with pytest.raises(caffe.Error, match=complaint):
        caffe.get_solver(write_solver(data, ""))


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
@pytest.mark.parametrize(
    ("name", "kinds", "side", "values", "anchors"),
    [
        ("vgg16_reduced", "deploy train", 300, 26_285_486, 8732),
        ("resnet50", "deploy", 512, 31_140_020 + 41_478, 6132),
        ("mobilenet", "deploy train", 512, 9_681_860 + 21_888, 6144),
        ("inceptionv3", "deploy train", 512, 29_198_798 + 34_432, 5186),
        ("densenet121", "deploy train", 512, 11_556_340 + 81_606, 6132),
    ],
)
def test_the_public_symbols_have_mxnets_shapes_and_counts(name, kinds, side, values, anchors):
    outputs = {
        "deploy": {"detection_output": (2, anchors, 6)},
        "train": {
            "cls_prob_output": (2, 21, anchors),
            "loc_loss_output": (2, 4 * anchors),
            "cls_label_output": (2, anchors),
            "det_out_output": (2, anchors, 6),
        },
    }
    for kind in kinds.split():
        with tarfile.open(Path(os.environ["DEMITASSE_ZOO"]) / "mxnet/symbols.tar.xz") as archive:
            Path("symbol.json").write_bytes(archive.extractfile(f"{name}_{kind}-symbol.json").read())
        net = caffe.Net(
            "symbol.json", caffe.TRAIN if kind == "train" else caffe.TEST, shapes={"data": (2, 3, side, side)}
        )
        assert {output: tuple(net.blobs[output].shape) for output in net.outputs} == outputs[kind]
        assert sum(blob.count for layer in net.layers for blob in layer.blobs[:2]) == values
