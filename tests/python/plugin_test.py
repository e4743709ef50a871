"""Plugins from Python, and in the commands that are written in Python."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import caffe

BUILD = Path(os.environ["DEMITASSE_BUILD_DIR"])
SNAKE = BUILD / "tests/plugins/libsnake.so"
NET = Path(__file__).parents[2] / "examples/custom_layer/net.prototxt"


def test_a_plugin_adds_its_layer_and_its_field(scratch):
    caffe.load_plugin(SNAKE)
    caffe.load_plugin(str(SNAKE))
    assert "Snake" in caffe.layer_type_list()
    Path("net.prototxt").write_text(
        'input: "x" input_shape { dim: 3 } '
        'layer { name: "s" type: "Snake" bottom: "x" top: "y" snake_param { frequency: 3 } }'
    )
    x = np.float32([-1, 0.5, 2])
    y = caffe.Net("net.prototxt", caffe.TEST).forward(x=x)["y"]
    np.testing.assert_allclose(y, x + np.sin(3 * x) ** 2 / 3, rtol=1e-6)


def test_a_file_that_is_no_plugin_is_an_error():
    with pytest.raises(caffe.Error, match="not a shared library"):
        caffe.load_plugin(NET)


def test_draw_takes_a_plugin(scratch):
    subprocess.run([BUILD / "tools/caffe", "draw", "--plugin", SNAKE, NET, "net.dot"], check=True)
    assert "Snake" in Path("net.dot").read_text()
