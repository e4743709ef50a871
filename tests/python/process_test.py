"""Importing, the log, threads, forking and exiting."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import caffe
from pycaffe_support import BUILD, CONVOLUTIONAL, LINEAR, assert_near, load, noise, run, run_script, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")


def test_importing_loads_neither_protobuf_nor_pillow_nor_cuda():
    run_script("""
        import sys
        import caffe
        from caffe import layers, params
        assert not {"google.protobuf", "PIL"} & set(sys.modules)
        assert not any(name in open("/proc/self/maps").read() for name in ("libcuda", "libcudnn", "libcublas"))
        assert caffe.proto.caffe_pb2.TEST == caffe.io.caffe_pb2.TEST == 1
        assert caffe.coord_map.crop and caffe._caffe.Net is caffe.pycaffe.Net is caffe.Net
        """)


@pytest.mark.parametrize("implementation", ["python", "default"])
def test_messages_parse_print_and_pickle(implementation):
    chosen = {"PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"} if implementation == "python" else {}
    script = """
        import pickle
        from caffe.proto.caffe_pb2 import BlobProto, PoolingParameter
        assert BlobProto(data=[1]).SerializeToString() == bytes.fromhex("2a040000803f")
        print(pickle.loads(pickle.dumps(PoolingParameter(pool=PoolingParameter.AVE))), end="")
        """
    assert run_script(script, **chosen).stdout == "pool: AVE\n"


@pytest.mark.parametrize(
    ("setting", "loading", "training"),
    [
        ("", False, True),
        ("caffe.init_log()", True, True),
        ("caffe.set_log_level('warning')", False, False),
        ("caffe.init_log(0, False)", False, False),
    ],
)
def test_what_is_logged(setting, loading, training):
    write_solver(fields="display: 1")
    log = run_script(f"import caffe\n{setting}\ncaffe.get_solver('solver.prototxt').step(1); caffe.log('mine')").stderr
    assert ("Top shape" in log) == loading
    assert bool(re.search(r"^I\d{4} [\d:.]+ +\d+ \S+\] Iteration 0, lr = 0.25$", log, re.MULTILINE)) == training
    assert log.endswith("] mine\n") == training


def test_threads_that_share_a_net_or_its_weights_get_their_own_results(device):
    first, second = load(CONVOLUTIONAL), load(CONVOLUTIONAL)
    second.share_with(first)
    expected = {items: first.forward_all(data=noise(items, 8, 6, 6))["fc"] for items in range(1, 7)}

    def work(items):
        net = (first, second)[items % 2]
        for _ in range(20):
            assert_near(net.forward_all(data=noise(items, 8, 6, 6))["fc"], expected[items], 1e-4)
            assert net.params["conv"][0].data.any()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, expected))


def test_threads_that_reshape_one_net_do_not_corrupt_it():
    net = load(CONVOLUTIONAL)
    expected = net.forward(data=noise(2, 8, 6, 6))["fc"].copy()

    def work(seed):
        for items in np.random.default_rng(seed).integers(1, 40, 60):
            net.blobs["data"].reshape(items, 8, 6, 6)
            net.blobs["conv"].data.fill(1)
            net.forward()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_near(net.forward(data=noise(2, 8, 6, 6))["fc"], expected)


@pytest.mark.gpu
def test_the_gpu_mode_holds_in_other_threads():
    caffe.set_device(np.int32(0))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(load(LINEAR).blobs["x"].__dlpack_device__).result() == (2, 0)


def test_gpu_options_refuse_what_is_no_amount():
    with pytest.raises(caffe.Error, match="like 4GB"):
        caffe.set_gpu_options(memory_limit="lots")
    with pytest.raises(ValueError, match="workspace_limit is -1"):
        caffe.set_gpu_options(workspace_limit=-1)


@pytest.mark.gpu
def test_a_net_over_the_memory_limit_runs_once_that_is_lifted():
    net = load(CONVOLUTIONAL)
    caffe.set_gpu_options(memory_limit=100)
    try:
        with pytest.raises(caffe.Error, match="within the memory limit"):
            net.forward()
    finally:
        caffe.set_gpu_options()
    assert np.isfinite(net.forward()["fc"]).all()


def test_a_forked_child_can_run_its_parents_net():
    write("net.prototxt", CONVOLUTIONAL.replace("2, 8, 6, 6", "8, 8, 64, 64"))
    script = """
        import os, signal
        import caffe
        net = caffe.Net("net.prototxt", caffe.TEST)
        net.forward()
        if os.fork() == 0:
            signal.alarm(60)
            net.forward()
        else:
            assert os.wait()[1] == 0
        """
    run_script(script, OMP_NUM_THREADS="2")


@pytest.mark.parametrize("work", ["while True: solver.net.forward()", "solver.solve()"])
def test_the_interpreter_exits_while_a_daemon_thread_computes(work):
    write_solver(CONVOLUTIONAL, "max_iter: 2000000000")
    result = run_script(f"""
        import threading, time
        import caffe
        caffe.set_log_level("error")
        solver = caffe.get_solver("solver.prototxt")
        def work():
            {work}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        """)
    assert result.stderr == ""


@pytest.mark.parametrize(("arguments", "status"), [(["--version"], 0), (["train", "--help"], 0), (["trian"], 1)])
def test_the_modules_command_is_the_tool(arguments, status):
    ours = run(sys.executable, "-m", "caffe", *arguments, status=status)
    tools = run(BUILD / "tools/caffe", *arguments, status=status)
    assert (ours.stdout, ours.stderr) == (tools.stdout, tools.stderr)
    assert arguments != ["--version"] or caffe.__version__ in ours.stdout
