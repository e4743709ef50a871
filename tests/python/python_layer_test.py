import gc
import sys
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import caffe
from pycaffe_support import BUILD, LINEAR, assert_near, load, noise, run, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")


def net_text(layer, top="y", module=__name__):
    return f"""force_backward: true
        layer {{ name: "in" type: "Input" top: "data" input_param {{ shape {{ dim: [2, 3] }} }} }}
        layer {{ name: "twice" type: "Scale" bottom: "data" top: "x" scale_param {{ filler {{ value: 2 }} }} }}
        layer {{ name: "py" type: "Python" bottom: "x" top: "{top}"
                python_param {{ module: "{module}" layer: "{layer}" param_str: "3" }} }}
        layer {{ name: "same" type: "Scale" bottom: "{top}" top: "out" }}"""


class TripleInPlace(caffe.Layer):
    def forward(self, bottom, top):
        assert bottom[0] is top[0]
        bottom[0].data[...] *= 3

    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] *= 3


class Keeper(caffe.Layer):
    """Uses only the blobs and views that it took in setup."""

    def setup(self, bottom, top):
        top[0].reshape(2, 3)
        self.blobs.add_blob(1)
        self.gain, self.x, self.y, self.top = self.blobs[0].data, bottom[0], top[0].data, top[0]
        self.gain[0] = float(self.param_str_)

    def forward(self, bottom, top):
        self.y[...] = self.gain * self.x.data

    def backward(self, top, propagate_down, bottom):
        self.x.diff[...] = self.gain * self.top.diff


class Workers(caffe.Layer):
    def reshape(self, bottom, top):
        top[0].reshape(bottom[0].shape)

    def forward(self, bottom, top):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda row: np.multiply(bottom[0].data[row], 3, out=top[0].data[row]), range(2)))

    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] = 3 * top[0].diff


class Scripted(Workers):
    def __init__(self, param):
        super().__init__(param)
        self.script = None

    def forward(self, bottom, top):
        top[0].data[...] = bottom[0].data
        if self.script:
            self.script()


@pytest.mark.parametrize(("layer", "top"), [("TripleInPlace", "x"), ("Keeper", "y"), ("Workers", "y")])
def test_ways_of_tripling(device, layer, top):
    net = load(net_text(layer, top))
    for step in range(5):
        assert_near(net.forward(data=noise(2, 3) + step)["out"], 6 * (noise(2, 3) + step))
        assert_near(net.backward(out=noise(2, 3) - step)["data"], 6 * (noise(2, 3) - step))


@pytest.mark.gpu
def test_a_layer_between_bf16_convolutions_on_the_gpu():
    convolution = "convolution_param { num_output: 8 kernel_size: 1 weight_filler { value: 0.125 } }"
    net = load(
        f"""force_backward: true
        layer {{ name: "in" type: "Input" top: "data" input_param {{ shape {{ dim: [2, 8, 3, 3] }} }} }}
        layer {{ name: "a" type: "Convolution" bottom: "data" top: "x" {convolution} }}
        layer {{ name: "py" type: "Python" bottom: "x" top: "x"
                python_param {{ module: "{__name__}" layer: "TripleInPlace" }} }}
        layer {{ name: "b" type: "Convolution" bottom: "x" top: "out" {convolution} }}""",
        precision="bf16",
    )
    for step in range(5):
        values = np.broadcast_to(np.arange(9).reshape(3, 3) + step, (2, 8, 3, 3))
        assert_near(net.forward(data=values)["out"], 3 * values)
        assert_near(net.backward(out=values)["data"], 3 * values)


def test_kept_blobs_outlive_a_new_plan_and_the_net():
    net = load(net_text("Keeper"))
    net.share_with(load(net_text("Keeper")))
    net.forward(data=noise(2, 3))
    layer = net.layer_dict["py"]
    del net
    gc.collect()
    assert_near(layer.x.data, 2 * noise(2, 3))


def test_the_phase_is_a_number_that_prints_as_its_name():
    phase = load(net_text("Workers"), caffe.TRAIN).layer_dict["py"].phase
    assert (phase, str(phase)) == (caffe.TRAIN, "TRAIN")


def test_the_very_exception_arrives_with_its_traceback(device):
    net, error = load(net_text("Scripted")), LookupError("mine")
    data = net.blobs["data"].data

    def deep_inside():
        raise error

    net.layer_dict["py"].script = deep_inside
    with pytest.raises(LookupError) as caught:
        net.forward()
    assert caught.value is error
    assert traceback.extract_tb(caught.tb)[-1].name == "deep_inside"
    if sys.version_info >= (3, 11):
        assert error.__notes__ == ['net.prototxt:4: layer "py" (Python): raised this']

    net.layer_dict["py"].script = None
    data[...] = 1
    assert_near(net.forward()["out"], np.full((2, 3), 2))


def test_a_layer_cannot_run_its_own_net_but_can_run_another():
    net, other = load(net_text("Scripted")), load(net_text("Scripted"))
    other.share_with(net)
    net.layer_dict["py"].script = net.forward
    with pytest.raises(caffe.Error, match="from one of its own layers"):
        net.forward()
    net.layer_dict["py"].script = lambda: other.forward(data=np.ones((2, 3)))
    net.forward()
    assert_near(other.blobs["out"].data, np.full((2, 3), 2))


def test_a_layer_that_refers_to_its_net_is_collected():
    net = load(net_text("Scripted"))
    net.layer_dict["py"].script = net.forward
    alive = weakref.ref(net.layer_dict["py"])
    del net
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("module", "layer", "kind", "message"),
    [
        ("no_such_module", "A", ModuleNotFoundError, "no_such_module"),
        (__name__, "Absent", AttributeError, "Absent"),
        ("builtins", "dict", TypeError, "builtins.dict is not a subclass of caffe.Layer"),
        ("", "A", caffe.Error, "net.prototxt:5.*python_param.module is missing"),
    ],
)
def test_a_class_that_cannot_be_used_is_named(module, layer, kind, message):
    with pytest.raises(kind, match=message):
        load(net_text(layer, module=module))


SOURCE = """
    import atexit
    import caffe

    atexit.register(print, "exit function")

    class Source(caffe.Layer):
        def reshape(self, bottom, top):
            top[0].reshape(2, 2)

        def forward(self, bottom, top):
            top[0].data[...] = 1 / int(self.param_str)
    """
TRAINED = """
    layer { name: "py" type: "Python" top: "x" python_param { module: "source" layer: "Source" param_str: "%d" } }
    layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fit" loss_weight: 1
            inner_product_param { num_output: 1 } }
    """


@pytest.fixture(params=["tool", "module"])
def train(request):
    write("source.py", SOURCE)
    if request.param == "module":
        return [sys.executable, "-m", "caffe", "train", "--cpu", "--solver"]
    if not (BUILD / "lib/libdemitasse_python.so").exists():
        pytest.skip("this Python has no shared library")
    return [BUILD / "tools/train", "--cpu", "--solver"]


def test_the_command_line_trains_through_a_python_layer(train):
    result = run(*train, write_solver(TRAINED % 2))
    assert result.stdout == "exit function\n"
    assert result.stderr.count("Optimization Done.") == 1
    net = load(LINEAR.replace("bias_term: false", ""), weights="solver_iter_4.caffemodel")
    assert_near(net.params["fc"][0].data, [[-1, -1]])


def test_the_command_line_shows_a_layers_traceback(train):
    message = run(*train, write_solver(TRAINED % 0), status=1).stderr
    assert 'Error: net.prototxt:2: layer "py" (Python): ZeroDivisionError' in message
    assert 'source.py", line 12, in forward' in message


def test_the_tools_do_not_link_python():
    assert "libpython" not in run("ldd", BUILD / "tools/caffe").stdout
