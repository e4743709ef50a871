"""A script's net keeps only the blobs that it reads. Any other still has the values of the last pass."""

import numpy as np
import pytest

import caffe
from pycaffe_support import load, write

pytestmark = pytest.mark.usefixtures("scratch", "device")

NET = """
force_backward: true
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [4, 3, 6, 6] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "norm" }
layer { name: "tanh" type: "TanH" bottom: "norm" top: "norm" }
layer { name: "drop" type: "Dropout" bottom: "norm" top: "drop" }
layer { name: "fc" type: "InnerProduct" bottom: "drop" top: "fc"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "flat" type: "Flatten" bottom: "fc" top: "out" }
"""
LOSS = 'layer { name: "loss" type: "Reduction" bottom: "out" top: "loss" loss_weight: 1 }'
IMAGES = np.random.default_rng(0).standard_normal((5, 4, 3, 6, 6), np.float32)


def twins(make):
    """Returns what `make` gives twice: once keeping its blobs on demand, and once keeping them all."""
    made = [(caffe.set_random_seed(1), make())[1] for _ in range(2)]
    getattr(made[1], "net", made[1]).after_forward(lambda layer: None)  # An observed net runs layer by layer.
    return made


def state(net, names):
    blobs = [net.blobs[name] for name in names] + [blob for blobs in net.params.values() for blob in blobs]
    return [array.copy() for blob in blobs for array in (blob.data, blob.diff)]


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


def test_a_blob_has_the_last_passes_values_whatever_has_changed_since():
    def run(net):
        for images in IMAGES:
            output = net.forward(data=images)["out"]
            net.backward(out=images[:, :, 0, 0])
        net.blobs["data"].data[...] = IMAGES[0]  # A constant would leave BatchNorm nothing but rounding errors.
        net.params["conv"][0].data[...] *= 2
        output += 1
        seen = state(net, ["drop", "conv", "out", "data"])
        net.forward()
        return [*seen, output, *state(net, ["conv"])]

    assert_same(*map(run, twins(lambda: load(NET, caffe.TRAIN))))


def test_a_solvers_blobs_are_those_from_before_its_update():
    write("net.prototxt", NET + LOSS)
    write("solver.prototxt", 'net: "net.prototxt" base_lr: 0.02 momentum: 0.9 lr_policy: "fixed"')

    def run(solver):
        solver.net.blobs["data"].data[...] = IMAGES[0]
        solver.step(5)
        seen = state(solver.net, ["norm"])
        solver.step(2)
        return seen + state(solver.net, solver.net.blobs)

    assert_same(*map(run, twins(lambda: caffe.SGDSolver("solver.prototxt"))))


@pytest.mark.parametrize(
    "afterwards",
    [
        lambda net: [net.backward(out=np.full((4, 3), k))["data"].copy() for k in (1, 2)],
        lambda net: [net.forward(start="fc")["out"]],
        lambda net: (net.blobs["data"].reshape(2, 3, 6, 6), net.reshape(), [net.blobs["conv"].data.shape])[-1],
        lambda net: (caffe.set_mode_cpu(), [net.blobs["conv"].data])[-1],
    ],
    ids=["backward twice", "partial run", "reshape", "other device"],
)
def test_a_net_does_all_that_one_that_keeps_everything_does(afterwards):
    nets = twins(lambda: load(NET, caffe.TRAIN))
    for net in nets:
        net.forward(data=IMAGES[0])
    assert_same(*map(afterwards, nets))


def test_a_blob_outlives_its_net():
    nets = twins(lambda: load(NET, caffe.TRAIN))
    for net in nets:
        net.forward(data=IMAGES[0])
    blobs = [net.blobs["conv"] for net in nets]
    del nets, net
    assert_same([blobs[0].data], [blobs[1].data])
