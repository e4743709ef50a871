"""caffe.BoxDetector, and py-faster-rcnn's proposal layer."""

import json
import sys

import numpy as np
import pytest

import caffe
from pycaffe_support import BUILD, assert_near, load, run, write

pytestmark = pytest.mark.usefixtures("scratch")

# Each pixel is a prior, whose score for class k is its channel k.
NET = """
layer { type: "Input" top: "data" input_param { shape { dim: [1, 3, 2, 2] } } }
layer { name: "loc" type: "Convolution" bottom: "data" top: "offsets"
        convolution_param { num_output: 4 kernel_size: 1 } }
layer { type: "Permute" bottom: "data" top: "scores" permute_param { order: [0, 2, 3, 1] } }
layer { type: "PriorBox" bottom: ["data", "data"] top: "priors" prior_box_param { min_size: 1 } }
layer { type: "DetectionOutput" bottom: ["offsets", "scores", "priors"] top: "found"
        detection_output_param { num_classes: 3 background_label_id: -1 } }
"""
PROPOSAL = """
layer { type: "Input" top: ["scores", "offsets", "info"]
        input_param { shape { dim: [1, 18, 1, 1] } shape { dim: [1, 36, 1, 1] } shape { dim: [1, 3] } } }
layer { type: "Python" bottom: ["scores", "offsets", "info"] top: "rois"
        python_param { module: "rpn.proposal_layer" layer: "ProposalLayer" param_str: "'feat_stride': 16" } }
"""


@pytest.fixture
def image():
    """Returns an image that is red at the top right."""
    load(NET).save("net.caffemodel")
    write("names.txt", "blue\ngreen\nred\n")
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[:20, 30:, 0] = 204
    return pixels


def test_it_agrees_with_the_command(image, device):
    detector = caffe.BoxDetector("net.prototxt", "net.caffemodel", labels="names.txt", scale=1 / 255)
    (found,) = detector.detect(image)
    assert found == (2, "red", pytest.approx(0.8), (30, 0, 60, 20))
    assert detector.detect(image / 255) == [found]
    assert detector.detect(image, threshold=0.9) == []

    detector.draw(image, [], "plain.png")
    detector.draw("plain.png", detector.detect("plain.png"), "drawn.png")
    flags = "--model net.prototxt --weights net.caffemodel --labels names.txt --scale 1/255 --draw out --cpu"
    line = json.loads(run(BUILD / "tools/caffe", "detect", *flags.split(), "plain.png").stdout)
    assert line == {"picture": "plain.png", "label": 2, "name": "red", "score": 0.8, "box": [30, 0, 60, 20]}
    drawings = [np.fromfile(name, np.uint8).tobytes() for name in ("drawn.png", "out/plain.png", "plain.png")]
    assert drawings[0] == drawings[1] != drawings[2]


def test_a_list_of_names_may_have_braces_and_repeats(image):
    write("names.txt", "crane\ncrane\nsign {red}\n")
    detector = caffe.BoxDetector("net.prototxt", "net.caffemodel", labels="names.txt", scale=1 / 255)
    assert [found.name for found in detector.detect(image)] == ["sign {red}"]


def test_preprocessing(image):
    detector = caffe.BoxDetector("net.prototxt", "net.caffemodel", mean=[104, 0, 0], scale=0.01, rgb=True)
    assert [(found.name, found.score) for found in detector.detect(image)] == [("0", pytest.approx(1))]


def test_mistakes(image):
    detector = caffe.BoxDetector("net.prototxt", "net.caffemodel")
    with pytest.raises(ValueError, match="shape"):
        detector.detect(image.transpose(2, 0, 1))
    with pytest.raises(ValueError, match="floats from 0 to 1"):
        detector.detect(image.astype(float))
    with pytest.raises(caffe.Error, match=r"absent\.jpg"):
        detector.detect("absent.jpg")
    with pytest.raises(caffe.Error, match="extension"):
        detector.draw(image, [], "drawn.gif")


def test_the_proposal_layer_is_native_only_if_its_module_is_of_no_use():
    write("rpn/proposal_layer.py", 'print "Python 2"')
    net = load(PROPOSAL)
    net.blobs["info"].data[...] = 30, 40, 1
    assert_near(net.forward()["rois"], [[0, 0, 0, 39, 29]])

    write("rpn/proposal_layer.py", "import caffe\nclass ProposalLayer(caffe.Layer): pass\n")
    assert type(load(PROPOSAL).layers[-1]).__name__ == "ProposalLayer"
    for name in ("rpn", "rpn.proposal_layer"):
        del sys.modules[name]
