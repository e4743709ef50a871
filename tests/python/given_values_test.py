"""A result never rests on values that nobody gave, and a score counts each item once."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import load, tool, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")

ROWS = (
    'layer { name: "in" type: "HDF5Data" top: ["data", "label"] hdf5_data_param { source: "list.txt" batch_size: 2 } }'
)
LAYERS = """
layer { name: "body" type: "InnerProduct" bottom: "data" top: "body"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "head" type: "InnerProduct" bottom: "body" top: "head"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
"""
LOSS = 'layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["head", "label"] top: "loss" }'
IMAGE_INPUT = 'layer { name: "in" type: "Input" top: "data" input_param { shape { dim: [1, 3, 2, 2] } } }'
DETECTOR = """
layer { name: "loc" type: "Convolution" bottom: "data" top: "offsets"
        convolution_param { num_output: 4 kernel_size: 1 } }
layer { type: "Permute" bottom: "data" top: "scores" permute_param { order: [0, 2, 3, 1] } }
layer { type: "PriorBox" bottom: ["data", "data"] top: "priors" prior_box_param { min_size: 1 } }
layer { type: "DetectionOutput" bottom: ["offsets", "scores", "priors"] top: "found"
        detection_output_param { num_classes: 3 background_label_id: -1 } }
"""


def store_rows(data, labels):
    with h5py.File("rows.h5", "w") as file:
        file["data"], file["label"] = np.float32(data), np.float32(labels)
    write("list.txt", "rows.h5")


def save_without_head(source):
    load(source + LAYERS.replace("head", "old")).save("old.caffemodel")


@pytest.mark.parametrize(
    "command",
    [
        "test --model net.prototxt --weights old.caffemodel",
        "convert --model net.prototxt --weights old.caffemodel out.h5",
        "extract_features old.caffemodel net.prototxt head out 1 lmdb",
        "export --model net.prototxt --weights old.caffemodel --output out.onnx",
    ],
)
def test_a_command_refuses_a_layer_without_weights(command):
    store_rows(np.ones((4, 3)), [0, 1, 0, 1])
    save_without_head(ROWS)
    write("net.prototxt", ROWS + LAYERS + LOSS)
    result = tool(command, status=1)
    assert 'layer "head" (InnerProduct): there are no weights for it in "old.caffemodel"' in result.stderr
    assert not result.stdout
    assert not list(Path().glob("out*"))


def test_the_part_that_has_weights_can_be_used_and_files_add_up():
    store_rows(np.ones((4, 3)), [0, 1, 0, 1])
    save_without_head(ROWS)
    load(ROWS + LAYERS.replace("body", "other")).save("head,only.caffemodel")
    write("net.prototxt", ROWS + LAYERS + LOSS)
    tool("extract_features old.caffemodel net.prototxt body out 1 lmdb")
    assert "loss = " in tool("test --model net.prototxt --weights old.caffemodel,head,only.caffemodel").stdout


def test_a_classifier_needs_its_head_to_be_loaded_or_set():
    save_without_head(IMAGE_INPUT)
    classifier = caffe.Classifier(write("net.prototxt", IMAGE_INPUT + LAYERS), "old.caffemodel")
    images = [np.ones((2, 2, 3), np.float32)]
    with pytest.raises(caffe.Error, match=r'"head".*no weights'):
        classifier.predict(images, oversample=False)
    classifier.params["head"][0].data[...] = 0
    classifier.params["head"][1].data[...] = [3, 4]
    assert classifier.predict(images, oversample=False).tolist() == [[3, 4]]


def test_an_input_that_nothing_fills_is_not_scored():
    load(IMAGE_INPUT + LAYERS).save("net.caffemodel")
    result = tool("test --model net.prototxt --weights net.caffemodel", status=1)
    assert 'nothing fills the input "data"' in result.stderr


def test_detecting_uses_the_preprocessing_that_the_weights_record():
    Image.new("RGB", (2, 2), (120, 120, 120)).save("a.png")
    write("list.txt", "a.png")
    source = """layer { name: "in" type: "ImageData" top: "data" image_data_param { source: "list.txt" }
                        transform_param { mean_value: 100 scale: 0.025 } }"""
    load(source + DETECTOR).save("net.caffemodel")
    model = write("net.prototxt", IMAGE_INPUT + DETECTOR)
    assert caffe.BoxDetector(model, "net.caffemodel").detect("a.png")[0].score == pytest.approx(0.5)
    assert caffe.BoxDetector(model, "net.caffemodel", scale=0.02).detect("a.png")[0].score == pytest.approx(0.4)
    line = tool("detect --model net.prototxt --weights net.caffemodel --mean 90 a.png").stdout.splitlines()[0]
    assert json.loads(line)["score"] == pytest.approx(0.75)
    for name in ("converted.caffemodel", "converted.h5"):
        tool(f"convert --model net.prototxt --weights net.caffemodel {name}")
        assert caffe.BoxDetector(model, name).detect("a.png")[0].score == pytest.approx(0.5)


def test_names_have_to_fit_the_classes():
    load(IMAGE_INPUT + DETECTOR).save("net.caffemodel")

    def names(text):
        return caffe.BoxDetector("net.prototxt", "net.caffemodel", labels=write("a.names", text)).names

    assert names("cat\n\ndog\n\n") == {0: "cat", 2: "dog"}
    assert names("cat\n\ncow\n\ndog\n") == {0: "cat", 1: "cow", 2: "dog"}
    with pytest.raises(caffe.Error, match=r"a\.names: has 2 names, but the net has 3 classes"):
        names("cat\ndog\n")


def test_an_ignored_label_never_counts_and_the_others_count_once():
    # The batches hold two right items, two ignored ones, and an ignored and a wrong one.
    store_rows([[1, 0], [0, 1], [1, 0], [1, 0], [1, 0], [1, 0]], [0, 1, 9, 9, 9, 1])
    scores = """
        layer { type: "Accuracy" bottom: ["data", "label"] top: ["all", "each"] accuracy_param { ignore_label: 9 } }
        layer { type: "SoftmaxWithLoss" bottom: ["data", "label"] top: "loss" loss_param { ignore_label: 9 } }"""
    write("net.prototxt", ROWS + scores)
    done = tool("test --model net.prototxt --minloglevel 0")
    values = [float(line.split(" = ")[1]) for line in done.stdout.splitlines()]
    assert values == pytest.approx([2 / 3, 1, 0.5, np.log(1 + np.exp(-1)) + 1 / 3], abs=1e-5)
    assert float(done.stderr.split("] Loss: ")[1].split()[0]) == pytest.approx(values[-1], abs=1e-5)


@pytest.mark.parametrize(
    ("layer", "complaint"),
    [
        ('type: "BatchNorm" batch_norm_param { use_global_stats: true }', "stored statistics, but has none"),
        ('type: "InnerProduct" param [{ lr_mult: 0 }, { lr_mult: 0 }] inner_product_param { num_output: 2 }', "at 0"),
    ],
)
def test_training_refuses_a_frozen_layer_until_it_has_values(layer, complaint):
    store_rows(np.ones((4, 3)), [0, 1, 0, 1])
    frozen = f'layer {{ name: "frozen" bottom: "head" top: "head" {layer} }}'
    solver = caffe.get_solver(write_solver(ROWS + LAYERS + frozen + LOSS))
    with pytest.raises(caffe.Error, match=f'"frozen".*{complaint}'):
        solver.step(1)
    for blob in solver.net.params["frozen"]:
        blob.data[...] = 1
    solver.step(1)
    assert solver.iter == 1


@pytest.mark.parametrize(
    ("after", "is_dead"),
    [
        (['type: "ReLU"'], True),
        (['type: "BatchNorm"', 'type: "Scale" scale_param { bias_term: true }', 'type: "ReLU"'], True),
        (['type: "Scale" scale_param { bias_term: true bias_filler { value: 1 } }', 'type: "ReLU"'], False),
        (['type: "ReLU" relu_param { negative_slope: 0.1 }'], False),
        ([], False),
    ],
)
def test_training_refuses_weights_that_would_stay_at_zero(after, is_dead):
    store_rows(np.arange(12).reshape(4, 3), [0, 0, 1, 1])
    zeros = 'layer { name: "zeros" type: "InnerProduct" bottom: "head" top: "z" inner_product_param { num_output: 2 } }'
    rest = "".join(f'layer {{ name: "l{i}" bottom: "z" top: "z" {layer} }}' for i, layer in enumerate(after))
    solver = caffe.get_solver(write_solver(ROWS + LAYERS + zeros + rest + LOSS.replace('"head"', '"z"')))
    if is_dead:
        with pytest.raises(caffe.Error, match=r'"zeros".*start at 0.*--weights'):
            solver.step(1)
    else:
        solver.step(1)
        assert solver.net.params["zeros"][0].data.any()


def test_a_constant_in_a_layer_that_is_only_tested_is_a_given_value():
    store_rows(np.eye(2), [0, 1])
    percent = """layer { name: "percent" type: "Scale" bottom: "data" top: "percent" include { phase: TEST }
                         scale_param { filler { value: 100 } } }"""
    solver = caffe.get_solver(write_solver(ROWS + LAYERS + LOSS + percent, "test_iter: 1 test_interval: 1"))
    solver.step(1)
    assert np.array_equal(solver.test_nets[0].blobs["percent"].data, 100 * np.eye(2))


def test_a_test_net_gets_all_its_weights_from_the_training_net():
    store_rows(np.ones((4, 3)), [0, 1, 0, 1])
    write("test.prototxt", (ROWS + LAYERS + LOSS).replace('name: "head"', 'name: "old"'))
    fields = 'test_net: "test.prototxt" test_iter: 1 test_interval: 1'
    with pytest.raises(caffe.Error, match=r'"old".*would never be trained'):
        caffe.get_solver(write_solver(ROWS + LAYERS + LOSS, fields)).step(1)

    namesakes = (ROWS + LAYERS + LOSS).replace('name: "head"', 'name: "body"')
    solver = caffe.get_solver(write_solver(namesakes, "test_iter: 1 test_interval: 1"))
    solver.step(2)
    assert solver.test_nets[0].forward()["loss"] == solver.net.forward()["loss"]
