import os
from pathlib import Path

import numpy as np
import pytest

import caffe
from pycaffe_support import ROOT, assert_near, noise

pytestmark = pytest.mark.usefixtures("scratch")

STREAM = ROOT / "tests/conformance/darknet/lstm/stream"


def test_a_cfg_remembers_frames_until_it_is_reset_and_saves_darknets_weights(tmp_path):
    net = caffe.Net(STREAM.with_suffix(".cfg"), caffe.TEST, weights=STREAM.with_suffix(".weights"))
    frame = noise(*net.blobs["data"].shape)
    first = net.forward(data=frame)["layer_2"].copy()
    assert not np.allclose(net.forward(data=frame)["layer_2"], first)
    net.reset_state()
    assert_near(net.forward(data=frame)["layer_2"], first)
    net.save(tmp_path / "copy.weights")
    assert (tmp_path / "copy.weights").read_bytes() == STREAM.with_suffix(".weights").read_bytes()


@pytest.mark.skipif(not os.environ.get("DEMITASSE_ZOO"), reason="DEMITASSE_ZOO is not set")
def test_the_box_detector_takes_a_cfg():
    folder = Path(os.environ["DEMITASSE_ZOO"]) / "darknet/yolo-fastest-1.1"
    files = folder / "yolo-fastest-1.1.cfg", folder / "yolo-fastest-1.1.weights"
    found = caffe.BoxDetector(*files, labels=folder / "../coco.names").detect(folder / "dog.jpg", 0.6)
    assert [detection.name for detection in found] == ["car", "dog"]
