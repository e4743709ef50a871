"""Runs the examples of docs/python.md, docs/cpp.md and docs/extending.md exactly as they are written."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import BUILD, ROOT, assert_near, build, code_blocks, noise, run, write

pytestmark = pytest.mark.usefixtures("scratch")


def run_section(title):
    """Runs a section's examples and returns their variables. A block that starts by naming a file is saved as it."""
    section = (ROOT / "docs/python.md").read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    variables = {}
    for block in code_blocks(section, "python"):
        if named := re.match(r"# File: (\S+)", block):
            write(named[1], block)
        else:
            exec(block, variables)
    return variables


@pytest.fixture
def model():
    """Runs the NetSpec example, whose net the other examples use."""
    run_section("NetSpec")
    caffe.set_random_seed(1)
    net = caffe.Net(Path("written.prototxt").rename("deploy.prototxt"), caffe.TEST)
    net.save("model.caffemodel")
    return net


def test_net_spec(model):
    assert [layer.type for layer in model.layers] == ["Input", "Convolution", "Pooling", "InnerProduct", "Softmax"]


def test_classify(model):
    Image.new("RGB", (50, 60), (124, 119, 101)).save("image.png")
    result = run_section("Classify")
    assert_near(result["scores"], model.forward(data=np.reshape([-3, 2, 1], (1, 3, 1, 1)))["prob"], 1e-3)
    assert_near(result["probabilities"], np.full((7, 5), 0.2))


def test_fine_tune(model):
    result = run_section("Fine-tune")
    net = result["solver"].net
    assert net.blobs["loss"].data < 0.1
    assert_near(net.params["conv"][0].data, model.params["conv"][0].data, 0)
    assert result["state"] == "tuned_iter_50.solverstate"


def test_net_surgery(model):
    run_section("Net surgery")
    net, data = caffe.Net("convolutional.prototxt", "convolutional.caffemodel", caffe.TEST), noise(1, 3, 32, 32)
    assert_near(net.forward(data=data)["prob"][:, :, 0, 0], model.forward(data=data)["prob"])


def test_a_python_layer():
    result = run_section("A Python layer")
    assert_near(result["y"], [2, 4, 6])
    assert_near(result["net"].params["gain"][0].diff, [6])


@pytest.mark.skipif(not shutil.which("dot"), reason="no Graphviz")
def test_draw(model):
    run_section("Draw")
    assert "InnerProduct" in Path("net.svg").read_text()


def test_the_custom_layer_example_builds_against_an_installation(prefix):
    example = ROOT / "examples/custom_layer"
    sources = "".join(file.read_text() for file in example.iterdir())
    manual = (ROOT / "docs/extending.md").read_text()
    for block in code_blocks(manual, "cpp") + code_blocks(manual, "cmake"):
        assert block.strip() in sources

    build(example, prefix)
    assert run("built/custom_layer").stdout == "sum of squares: 14\ngradient: 2 4 6\n"
    assert "Snake passes on the CPU" in run("built/snake_test", "built/libsnake.so").stdout
    run(prefix / "bin/caffe", "time", "--cpu", "--plugin", "built/libsnake.so", "--model", example / "net.prototxt")


def test_the_cpp_page_trains_and_runs_a_net(prefix):
    manual = (ROOT / "docs/cpp.md").read_text()
    write("main.cpp", code_blocks(manual, "cpp")[0])
    # The first release's manual asked for its own version, and such a project has to go on building.
    project = code_blocks(manual, "cmake")[0].replace("demitasse 0.2", "demitasse 0.1")
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\nproject(program LANGUAGES CXX)\n" + project)
    line = 'layer { name: "line" type: "InnerProduct" bottom: "data" top: "out" inner_product_param { num_output: 1 } }'
    write("deploy.prototxt", 'input: "data" input_shape { dim: [1, 1] }' + line)
    data = """layer { name: "data" type: "DummyData" top: "data" top: "target" dummy_data_param {
                      shape { dim: [1, 1] } data_filler { value: 0.5 } data_filler { value: 3 } } }"""
    loss = 'layer { name: "loss" type: "EuclideanLoss" bottom: "out" bottom: "target" }'
    write("solver.prototxt", f'base_lr: 0.5 lr_policy: "fixed" net_param {{ {data} {line} {loss} }}')

    build(".", prefix)
    assert run("built/program").stdout.endswith("first output: 3\n")


def test_an_installed_command_runs_python_layers(prefix):
    if not (BUILD / "lib/libdemitasse_python.so").exists():
        pytest.skip("this Python has no shared library to embed")
    run_section("A Python layer")
    timed = run(prefix / "bin/caffe", "time", "--cpu", "--iterations", "1", "--model", "gain.prototxt", PYTHONPATH="")
    assert "gain" in timed.stdout + timed.stderr
