"""Programs and layers that are written for Caffe's C++ interface, as docs/caffe_cpp.md builds them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import BUILD, LINEAR, ROOT, assert_near, build, code_blocks, load, run, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")

MANUAL = (ROOT / "docs/caffe_cpp.md").read_text()
COMPILE = ["g++", "-std=c++14", "-I", ROOT / "include", "-I", BUILD / "generated"]
LINK = ["-L", BUILD / "lib", "-lcaffe", "-lglog", "-lprotobuf"]
GAIN = """
force_backward: true
layer { name: "in" type: "DummyData" top: "x" top: "target" dummy_data_param {
        shape { dim: [2, 700] } data_filler { value: 0.05 } data_filler { value: 1.25 } } }
layer { name: "gain" type: "Gain" bottom: "x" top: "y" gain_param { filler { value: 2 } offset: 1 } }
layer { name: "loss" type: "EuclideanLoss" bottom: "y" bottom: "target" top: "loss" }
"""


def test_a_program_builds_against_the_checkout():
    write("linear.prototxt", LINEAR)
    Image.new("RGB", (4, 4), (10, 20, 30)).save("image.png")
    net = """
    layer { name: "in" type: "MemoryData" top: "x" top: "y"
            memory_data_param { batch_size: 2 channels: 1 height: 1 width: 1 } }
    layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fit" param { lr_mult: 0.25 }
            inner_product_param { num_output: 1 bias_term: false } }
    layer { name: "loss" type: "EuclideanLoss" bottom: "fit" bottom: "y" top: "loss" }
    """
    write_solver(net, "solver_mode: CPU")
    run(*COMPILE, ROOT / "tests/caffe/program.cpp", *LINK)
    assert run("./a.out", LD_LIBRARY_PATH=str(BUILD / "lib")).stdout == "passed\n"


def test_the_manuals_program_builds_with_pkg_config(prefix):
    write("app.cpp", code_blocks(MANUAL, "cpp")[0])
    found = next(prefix.rglob("caffe.pc"))
    run("g++", "app.cpp", *run("pkg-config", "--cflags", "--libs", found).stdout.split())
    load(LINEAR).save("net.caffemodel")
    assert run("./a.out", "net.prototxt", "net.caffemodel").stdout == "2\n"
    assert "absent.prototxt" in run("./a.out", "absent.prototxt", "net.caffemodel", status=1).stderr


def test_double_is_refused_when_compiling():
    write("app.cpp", "#include <caffe/blob.hpp>\ncaffe::Blob<double> blob;")
    assert "computes in float, not double" in run(*COMPILE, "-fsyntax-only", "app.cpp", status=1).stderr


def test_the_layer_example_builds_against_an_installation(prefix):
    example = ROOT / "examples/caffe_layer"
    assert code_blocks(MANUAL, "cmake")[-1] in (example / "CMakeLists.txt").read_text()
    build(example, prefix)
    write("net.prototxt", GAIN)
    tested = run(prefix / "bin/caffe", "train", "--cpu", "--plugin", "built/libgain.so", "--solver", write_solver(GAIN))
    assert "Gain" in tested.stderr
    assert Path("solver_iter_4.caffemodel").exists()


def test_a_layer_for_caffe_has_its_gradients_and_trains(device):
    caffe.load_plugin(BUILD / "tests/plugins/libgain.so")
    solver = caffe.get_solver(write_solver(GAIN))
    net = solver.net
    net.forward()
    net.backward()
    assert_near(net.blobs["y"].data, np.full((2, 700), 1.1))
    assert_near(net.blobs["x"].diff, np.full((2, 700), 2 * -0.15 / 2))
    assert_near(net.params["gain"][0].diff, [700 * 0.05 * -0.15], 1e-4)
    solver.step(40)
    assert_near(net.params["gain"][0].data, [5], 1e-4)


def test_a_failed_check_in_a_layer_names_the_layer():
    caffe.load_plugin(BUILD / "tests/plugins/libgain.so")
    with pytest.raises(caffe.Error, match=r'net.prototxt:\d+.*"gain".*needs a filler'):
        load(GAIN.replace("filler { value: 2 }", ""))
