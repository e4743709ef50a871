"""The examples of docs/python.md and docs/extending.md, as they stand there."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import caffe
from pycaffe_support import BUILD, ROOT, assert_near, noise, run, write

pytestmark = pytest.mark.usefixtures("scratch")


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def run_section(title):
    """Returns the examples' variables. A block that starts by naming a file is that file."""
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
    """The net that the NetSpec example writes serves the others."""
    run_section("NetSpec")
    caffe.set_random_seed(1)
    net = caffe.Net(Path("written.prototxt").rename("deploy.prototxt"), caffe.TEST)
    net.save("model.caffemodel")
    return net


def test_net_spec(model):
    assert [layer.type for layer in model.layers] == ["Input", "Convolution", "Pooling", "InnerProduct", "Softmax"]


def test_classify(model):
    pytest.importorskip("PIL.Image").new("RGB", (50, 60), (124, 119, 101)).save("image.png")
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


def test_an_installed_library_serves_the_cpp_example_and_python(tmp_path):
    example, prefix = ROOT / "examples/custom_layer", tmp_path / "prefix"
    manual = (ROOT / "docs/extending.md").read_text()
    assert code_blocks(manual, "cpp")[0] in (example / "main.cpp").read_text()
    assert code_blocks(manual, "cmake")[0] in (example / "CMakeLists.txt").read_text()

    run("cmake", "--install", BUILD, "--prefix", prefix)
    run("cmake", "-S", example, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    assert run("example/custom_layer").stdout == "sum of squares: 14\ngradient: 2 4 6\n"

    if (BUILD / "lib/libdemitasse_python.so").exists():
        run_section("A Python layer")
        run(prefix / "bin/caffe", "time", "--cpu", "--iterations", "1", "--model", "gain.prototxt", PYTHONPATH="")
