import gc
import os
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import caffe
from pycaffe_support import CONVOLUTIONAL, LINEAR, assert_near, load, noise, write

pytestmark = pytest.mark.usefixtures("scratch")


def test_an_error_has_its_place_and_survives_pickling():
    with pytest.raises(caffe.Error, match=r'net.prototxt:4: layer "fc".*did you mean "x1"') as caught:
        load(LINEAR.replace('top: "x"', 'top: "x1"').replace('bottom: "x"', 'bottom: "X1"'))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.file, copy.line, copy.layer, str(copy)) == ("net.prototxt", 4, "fc", str(caught.value))


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda net: caffe.Net("net.prototxt", 2), ValueError, "the phase is 2"),
        (lambda net: caffe.Net("net.prototxt", 1.0), TypeError, "the phase is 1.0"),
        (lambda net: caffe.Net("net.prototxt", 1, precision="fp8"), caffe.Error, 'unknown precision "fp8"'),
        (lambda net: caffe.Net(os.fsdecode(b"caf\xe9.prototxt"), 1), caffe.Error, r"caf\\xe9.prototxt"),
        (lambda net: net.save("a\0b"), ValueError, "null character"),
        (lambda net: net.copy_from("net.prototxt"), caffe.Error, "net.prototxt"),
        (lambda net: net.forward(end="fc1"), ValueError, 'no layer "fc1"; did you mean "fc"'),
        (lambda net: net.forward(blobs=["fits"]), ValueError, 'no blob "fits"; did you mean "fit"'),
        (lambda net: net.forward(start="fc", end="in"), caffe.Error, "layers 1 to 0"),
        (lambda net: net.forward(x=np.ones((3, 5))), ValueError, r"shape \(3, 5\), but the blob has \(3, 2\)"),
        (lambda net: net.forward(x=[["a", "b"]]), TypeError, "give real numbers"),
        (lambda net: net.forward_all(x=np.ones((0, 2))), ValueError, "1 or more"),
        (lambda net: net.backward(x=np.ones((2, 2))), ValueError, "the net's outputs are"),
        (lambda net: net.backward(fit=np.ones((3, 1))), ValueError, r"shape \(3, 1\)"),
        (lambda net: net._forward(0, 9), caffe.Error, "layers 0 to 9"),
        (lambda net: net.blobs["x"].reshape(2, -1), caffe.Error, "-1"),
        (lambda net: net.blobs["x"].reshape(2**30, 2**30), caffe.Error, "1073741824"),
        (lambda net: net.blobs["x"].reshape(2**70), OverflowError, "64 bits"),
        (lambda net: net.blobs["x"].reshape(1.5), TypeError, "a size is 1.5"),
        (lambda net: net.share_with(None), TypeError, "takes a caffe.Net"),
        (lambda net: net.set_input_arrays(np.ones((2, 2)), np.ones(2)), caffe.Error, "needs a MemoryData layer"),
        (lambda net: caffe.set_device(99), caffe.Error, "GPU 99 cannot be used"),
        (lambda net: caffe.set_log_level("loud"), ValueError, "use 0 to 3"),
    ],
)
def test_a_mistake_is_explained_and_the_net_goes_on(mistake, kind, message):
    net = load(LINEAR)
    with pytest.raises(kind, match=message):
        mistake(net)
    assert net.blobs["x"].shape == (2, 2)
    assert_near(net.forward(x=[[1, 2], [3, 4]])["fit"], [[6], [14]])


def test_a_reshaped_parameter_is_refused():
    net = load(LINEAR)
    net.params["fc"][0].reshape(1, 1)
    with pytest.raises(caffe.Error, match="parameter 0 has been reshaped"):
        net.forward()


def test_paths_integers_and_tuples_of_any_kind():
    load(LINEAR).save(Path("w.caffemodel"))
    net = caffe.Net(Path("net.prototxt"), Path("w.caffemodel"), phase=np.int64(1), stages=("a",), level=np.int8(1))
    blob = net.blobs["x"]
    for arguments in [(np.int64(3), np.uint8(2)), [(3, 2)], [np.array([3, 2])]]:
        blob.reshape(1)
        blob.reshape(*arguments)
        assert blob.shape == (3, 2)
    assert blob.shape == [3, 2]
    assert [3, 2] == blob.shape  # noqa: SIM300
    assert blob.shape != [2, 3]
    assert (blob.shape != [3, 2]) is False


def test_forward_takes_any_batch_size(device):
    net = load(LINEAR)
    for items in (5, 1, 9):
        assert_near(net.forward(x=noise(items, 2))["fit"], 2 * noise(items, 2).sum(axis=1, keepdims=True))


def test_augmented_assignment_writes_through():
    net = load(LINEAR)
    net.params["fc"][0].data *= 2
    assert_near(net.forward(x=np.ones((2, 2)))["fit"], [[8], [8]])


def test_forward_backward_all_pads_and_trims():
    net = load(LINEAR.replace("loss_weight: 1", ""))
    outputs, diffs = net.forward_backward_all(x=noise(5, 2), fit=noise(5, 1))
    assert_near(outputs["fit"], 2 * noise(5, 2).sum(axis=1, keepdims=True))
    assert_near(diffs["x"], 2 * noise(5, 1).repeat(2, axis=1))
    assert net.blobs["x"].shape == (2, 2)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.1)])
def test_old_views_follow_and_steer_a_fused_and_replayed_net(device, precision, tolerance):
    net = load(CONVOLUTIONAL, precision=precision)
    data, kernel, gain = net.blobs["data"].data, net.params["conv"][0].data, net.params["scale"][0].data
    hidden, scores, slope = net.blobs["conv"].data, net.blobs["fc"].data, net.blobs["fc"].diff
    seen = []
    for step in range(6):
        data[...], kernel[...] = noise(6 + step, 2, 8, 6, 6)[0], noise(6 + step, 8, 8, 3, 3)[0]
        gain[...], slope[...] = 1 + step / 8, step
        net.forward()
        net.backward()
        net.save(f"{step}.caffemodel")
        seen.append((data.copy(), hidden.copy(), scores.copy(), net.params["fc"][1].diff.copy()))

    caffe.set_mode_cpu()
    for step, (data, hidden, scores, bias_diff) in enumerate(seen):
        fresh = load(CONVOLUTIONAL, weights=f"{step}.caffemodel")
        assert_near(scores, fresh.forward(data=data)["fc"], tolerance)
        assert_near(hidden, fresh.blobs["conv"].data, tolerance)
        assert_near(bias_diff, np.full(3, step * (step + 1)), tolerance)


@pytest.mark.gpu
def test_views_survive_moving_between_cpu_and_gpu():
    net = load(LINEAR)
    x, fit = net.blobs["x"].data, net.blobs["fit"].data
    for step, choose in enumerate([caffe.set_mode_gpu, caffe.set_mode_cpu] * 2):
        choose()
        x[...] = step
        net.forward()
        assert_near(fit, np.full((2, 1), 4 * step))


def test_a_view_from_before_growth_stays_readable():
    net = load(LINEAR)
    old = net.forward(x=np.ones((2, 2)))["fit"]
    net.forward(x=np.zeros((5000, 2)))
    assert_near(old, [[4], [4]])


def test_keep_hides_the_other_blobs(device):
    net = load(CONVOLUTIONAL)
    net.save("w.h5")
    lean = load(CONVOLUTIONAL, weights="w.h5", keep=[], forward_only=True)
    assert list(lean.blobs) == ["data", "fc"]
    assert_near(lean.forward(data=noise(2, 8, 6, 6))["fc"], net.forward(data=noise(2, 8, 6, 6))["fc"], 1e-4)
    with pytest.raises(ValueError, match='"conv" is not kept'):
        lean.forward(blobs="conv")
    with pytest.raises(caffe.Error, match="forward passes only"):
        lean.backward()


def test_dlpack_shares_host_memory():
    net = load(LINEAR)
    fit = np.from_dlpack(net.blobs["fit"])
    assert np.shares_memory(fit, net.forward(x=np.ones((2, 2)))["fit"])
    del net
    gc.collect()
    assert_near(fit, [[4], [4]])


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp32", "tf32", "bf16", "fp16"])
def test_dlpack_shares_gpu_memory(precision):
    torch = pytest.importorskip("torch")
    net = load(CONVOLUTIONAL, precision=precision)
    net.forward(data=noise(2, 8, 6, 6))
    hidden = torch.from_dlpack(net.blobs["conv"])
    assert hidden.is_cuda
    assert hidden.dtype == {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)

    torch.from_dlpack(net.blobs["data"]).copy_(torch.from_numpy(-noise(2, 8, 6, 6)))
    torch.cuda.synchronize()
    net.forward()
    expected = net.blobs["conv"].data.copy()
    assert_near(net.blobs["data"].data, -noise(2, 8, 6, 6))
    assert_near(hidden.float().cpu().numpy(), expected, 0)

    net.forward(data=noise(64, 8, 6, 6))
    del net
    gc.collect()
    assert_near(hidden.float().cpu().numpy(), expected, 0)


def test_layer_callbacks_fire_in_order_and_do_not_keep_the_net_alive(device):
    net, seen = load(CONVOLUTIONAL), []
    for moment in ("before_forward", "after_forward", "before_backward", "after_backward"):
        getattr(net, moment)(lambda layer, moment=moment, net=net: seen.append((moment, layer)))
    net.forward()
    net.backward()
    forward = [(f"{when}_forward", layer) for layer in range(6) for when in ("before", "after")]
    assert seen == forward + [(f"{when}_backward", layer) for layer in range(5, -1, -1) for when in ("before", "after")]
    alive = weakref.ref(net)
    del net
    gc.collect()
    assert alive() is None


def test_threads_that_share_a_net_each_keep_their_own_answer(device):
    net = load(LINEAR)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda value: net.forward(x=np.full((2, 2), value))["fit"], range(50)))
    assert [answer[0, 0] for answer in answers] == list(range(0, 200, 4))


def test_memory_data_checks_its_arrays_and_converts_them():
    text = 'layer { name: "m" type: "MemoryData" top: "data" top: "label" memory_data_param { %s } }'
    net = caffe.Net(write("net.prototxt", text % "batch_size: 2 channels: 1 height: 1 width: 3"), caffe.TEST)
    for data, labels, message in [
        ((2, 3, 1, 1), 2, "has to be N x 1 x 1 x 3"),
        ((2, 1, 1, 3), 3, "one for each of the 2 items"),
        ((3, 1, 1, 3), 3, 'layer "m".*3'),
    ]:
        with pytest.raises(caffe.Error, match=message):
            net.set_input_arrays(np.ones(data), np.ones(labels))
    net.set_input_arrays(np.arange(6).reshape(2, 1, 1, 3), [7, 8])
    assert net.forward()["data"].ravel().tolist() == [0, 1, 2, 3, 4, 5]
    assert net.blobs["label"].data.ravel().tolist() == [7, 8]


def test_timer_reads_the_last_interval(device, monkeypatch):
    clock = iter([2.0, 2.25])
    timer = caffe.Timer()
    assert timer.ms == 0
    with monkeypatch.context() as patch:
        patch.setattr("time.perf_counter", lambda: next(clock))
        timer.start()
        timer.stop()
    assert timer.ms == 250


@pytest.mark.parametrize("axis", range(4))
def test_a_softmax_after_a_convolution_takes_any_axis(axis, device):
    softmax = f'layer {{ name: "p" type: "Softmax" bottom: "conv" top: "p" softmax_param {{ axis: {axis} }} }}'
    net = load(CONVOLUTIONAL + softmax)
    probabilities = net.forward(data=noise(2, 8, 6, 6))["p"]
    weights = np.exp(net.blobs["conv"].data)
    assert_near(probabilities, weights / weights.sum(axis, keepdims=True))
