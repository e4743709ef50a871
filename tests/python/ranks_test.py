"""Training in several processes, through Caffe's API and under mpirun."""

import re
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import caffe
from darknet_support import write_data_set, write_detector
from pycaffe_support import BUILD, assert_near, environment, run, run_script, write

pytestmark = pytest.mark.usefixtures("scratch")
needs_mpi = pytest.mark.skipif(
    not (BUILD / "lib/libdemitasse_mpi.so").exists() or shutil.which("mpirun") is None, reason="there is no MPI"
)

# These settings let Open MPI run as root, oversubscribe the cores, use only the loopback interface, and exit promptly.
LOCAL = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "NCCL_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
}

NET = """
layer { name: "in" type: "DummyData" top: "x" top: "y"
        dummy_data_param { shape { dim: [4, 3] } data_filler { type: "gaussian" } } }
layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "EuclideanLoss" bottom: "fc" bottom: "y" top: "loss" }
"""


def write_solver(fields="", net=NET):
    write("net.prototxt", net)
    return write("solver.prototxt", f'net: "net.prototxt" base_lr: 0.1 momentum: 0.5 lr_policy: "fixed" {fields}')


def weights_alone(steps):
    """Returns the weights of a single process that trains on the batches of two ranks, from the seed 5."""
    caffe.set_random_seed(5)
    solver = caffe.SGDSolver(write_solver("iter_size: 2"))
    solver.step(steps)
    write_solver()
    return solver.net.params["fc"][0].data.copy()


PREAMBLE = """
import os, sys, time
import numpy as np
import caffe
assert caffe.init_mpi() == caffe.solver_rank() and caffe.solver_count() == 2
rank = caffe.solver_rank()
caffe.set_random_seed(5 + rank)
solver = caffe.SGDSolver("solver.prototxt")
weights = solver.net.params["fc"][0]
"""


def mpirun(script, status=0):
    write("script.py", PREAMBLE + textwrap.dedent(script))
    return run("mpirun", "-n", "2", sys.executable, "script.py", status=status, timeout=60, **LOCAL)


@needs_mpi
def test_ranks_that_start_apart_train_as_one_process():
    expected = weights_alone(5)
    mpirun("""
        nccl = caffe.NCCL(solver)
        nccl.bcast()
        np.save(f"start{rank}", weights.data)
        solver.add_callback(nccl)
        solver.net.after_backward(nccl)
        if rank == 0:  # As scripts do for timing. This rank then runs unplanned.
            solver.net.before_backward(lambda layer: None)
            solver.add_callback(lambda: None, lambda: None)
        solver.step(2)
        if rank == 0:
            solver.restore(solver.snapshot())
        solver.step(2)
        solver.net.clear_param_diffs()
        solver.net.forward()
        solver.net.backward()
        solver.apply_update()
        np.save(f"end{rank}", weights.data)
        """)
    assert_near(np.load("start1.npy"), np.load("start0.npy"), 0)
    assert_near(np.load("end1.npy"), np.load("end0.npy"), 0)
    assert_near(np.load("end0.npy"), expected)


@needs_mpi
def test_a_python_layer_knows_its_rank_and_its_test_net_runs_on_the_first():
    write(
        "counter.py",
        """
        import caffe
        class Counter(caffe.Layer):
            def setup(self, bottom, top):
                self.next = 100 * caffe.solver_rank()
            def reshape(self, bottom, top):
                top[0].reshape(1)
            def forward(self, bottom, top):
                top[0].data[0] = self.next
                self.next += 1
        """,
    )
    layer = 'layer { name: "n" type: "Python" top: "count" python_param { module: "counter" layer: "Counter" } }'
    write_solver("max_iter: 1 display: 1 test_iter: 5 test_interval: 9", NET + layer)
    train = (sys.executable, "-m", "caffe", "train", "--cpu", "--solver", "solver.prototxt")
    log = run("mpirun", "-n", "2", *train, timeout=60, **LOCAL).stderr
    assert "Test net output #0: count = 2\n" in log
    assert "Train net output #0: count = 50\n" in log


@needs_mpi
def test_darknets_iterations_and_rate_count_each_rank():
    write_data_set()
    write_detector("max_batches=6\nlearning_rate=.001\npolicy=steps\nsteps=5\nscales=.1")
    train = ("mpirun", "-n", "2", BUILD / "tools/darknet", "detector", "train", "obj.data", "net.cfg", "-nogpu", "-map")
    lines = re.findall(r" (\d+): .* ([\d.]+) rate, .* (\d+) images", run(*train, timeout=60, **LOCAL).stdout)
    assert lines == [("2", "0.002000", "4"), ("4", "0.002000", "8"), ("6", "0.000200", "12")]
    write_detector("max_batches=8")
    assert re.findall(r" (\d+): .* rate", run(*train, "backup/net_last.weights", timeout=60, **LOCAL).stdout) == ["8"]
    assert np.fromfile("backup/net_final.weights", np.int32, 4)[3] == 16


@needs_mpi
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("solver.step(1 + rank)", "about to take 1 step on the CPU, but rank 1 is about to take 2 steps"),
        ("rank or solver.step(1)", "but rank 1 is about to exit"),
        ("solver.step(1); 1 / (1 - rank); solver.step(1)", "ZeroDivisionError"),
    ],
)
def test_ranks_that_part_ways_end_the_job(script, message):
    write_solver()
    assert message in mpirun(script, status=1).stderr


@needs_mpi
def test_a_rank_ends_itself_if_no_launcher_tells_it_of_a_dead_one():
    write_solver()
    write("script.py", PREAMBLE + "solver.step(1)\nif rank == 1: os._exit(0)\nsolver.step(1)")
    # Each rank's shell outlives its Python process, so that mpirun notices nothing until rank 0 has ended.
    shell = f'"{sys.executable}" script.py && exec sleep 60'
    quiet = LOCAL | {"OMPI_MCA_btl": "self,vader"}
    result = subprocess.run(
        ["mpirun", "-n", "2", "sh", "-c", shell], capture_output=True, text=True, timeout=50, env=environment(**quiet)
    )
    assert result.returncode != 0
    assert "Error: rank 1 has ended, so rank 0 cannot go on" in result.stderr


def test_a_process_on_its_own_loads_neither_mpi_nor_nccl():
    write_solver()
    run_script("""
        import caffe
        assert caffe.init_mpi() == 0 and (caffe.solver_rank(), caffe.solver_count()) == (0, 1)
        solver = caffe.SGDSolver("solver.prototxt")
        caffe.NCCL(solver).bcast()
        solver.step(1)
        assert not any(name in open("/proc/self/maps").read() for name in ("libmpi", "libnccl"))
        """)


def test_mistakes():
    solver = caffe.SGDSolver(write_solver())
    with pytest.raises(ValueError, match="count of solvers is 0"):
        caffe.set_solver_count(0)
    with pytest.raises(ValueError, match="rank is -1"):
        caffe.set_solver_rank(-1)
    caffe.set_solver_count(2)
    try:
        with pytest.raises(ValueError, match="no uid is given"):
            caffe.NCCL(solver)
        with pytest.raises(TypeError, match="uid is a str"):
            caffe.NCCL(solver, "uid")
        with pytest.raises(ValueError, match="no uid; make one"):
            caffe.NCCL(solver, b"uid")
        with pytest.raises(caffe.Error, match="this process is on the CPU"):
            caffe.NCCL(solver, bytes(128))
    finally:
        caffe.set_solver_count(1)


@pytest.mark.gpu
def test_forked_ranks_meet_through_a_uid():
    if not caffe.has_nccl():
        pytest.skip("there is no NCCL")
    expected = weights_alone(6)
    script = """
        import multiprocessing, os
        import numpy as np
        import caffe

        def work(uid, rank):
            os.environ["NCCL_HOSTID"] = f"rank-{rank}"  # So that they can share one card.
            caffe.set_mode_gpu()
            caffe.set_solver_count(2)
            caffe.set_solver_rank(rank)
            caffe.set_multiprocess(True)
            caffe.set_random_seed(5 + rank)
            solver = caffe.SGDSolver("solver.prototxt")
            nccl = caffe.NCCL(solver, uid)
            nccl.bcast()
            solver.add_callback(nccl)
            solver.net.after_backward(nccl)
            solver.step(6)
            np.save(f"end{rank}", solver.net.params["fc"][0].data)

        uid = caffe.NCCL.new_uid()
        ranks = [multiprocessing.get_context("fork").Process(target=work, args=(uid, rank)) for rank in (0, 1)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
            assert process.exitcode == 0
        """
    run_script(script, timeout=60, **LOCAL)
    assert_near(np.load("end1.npy"), np.load("end0.npy"), 0)
    assert_near(np.load("end0.npy"), expected)
