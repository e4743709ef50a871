import gc
import os
import signal
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest

import caffe
from pycaffe_support import LINEAR, assert_near, load, write_solver

pytestmark = pytest.mark.usefixtures("scratch")


def test_old_views_steer_every_step(device):
    solver = caffe.get_solver(write_solver())
    x, weights = solver.net.blobs["x"].data, solver.net.params["fc"][0].data
    for step in range(6):
        x[...], weights[...] = step, 10
        solver.step(np.int64(1))
        assert_near(weights, np.full((1, 2), 10 - 0.25 * 2 * step))


def test_apply_update_uses_the_diffs_as_they_stand(device):
    solver = caffe.SGDSolver(write_solver())
    solver.net.params["fc"][0].diff[...] = [4, -8]
    solver.apply_update()
    assert solver.iter == 1
    assert_near(solver.net.params["fc"][0].data, [[1, 4]])


def test_a_callback_can_replace_the_gradient(device):
    solver = caffe.get_solver(write_solver())
    diff = solver.net.params["fc"][0].diff
    solver.add_callback(on_gradients_ready=lambda: diff.fill(1))
    solver.step(6)
    assert_near(solver.net.params["fc"][0].data, [[0.5, 0.5]])


def test_a_class_replaces_the_files_type_and_get_solver_follows_it():
    file = write_solver(fields='type: "Adam"')
    assert type(caffe.get_solver(file)) is caffe.AdamSolver
    assert caffe.SGDSolver(file).param.type == "SGD"
    with pytest.raises(caffe.Error, match='did you mean "Adam"'):
        caffe.get_solver(write_solver(fields='type: "adam"'))


def test_param_cannot_be_changed():
    solver = caffe.get_solver(write_solver())
    with pytest.raises(AttributeError, match="base_lr cannot be changed"):
        solver.param.base_lr = 1
    assert solver.param.base_lr == 0.25


def test_resume_finds_the_newest_snapshot():
    first, second = (caffe.get_solver(write_solver()) for _ in range(2))
    assert not second.resume()
    for _ in range(2):
        first.step(2)
        first.snapshot()
    assert second.resume()
    assert second.iter == 4


def test_solve_resumes_from_what_snapshot_returns_and_shares_weights():
    first, second = (caffe.get_solver(write_solver()) for _ in range(2))
    for solver in (first, second):
        solver.net.blobs["x"].data[...] = 1
    first.step(3)
    second.solve(Path(first.snapshot()))
    net = load(LINEAR)
    second.share_weights(net)
    assert second.iter == 4
    assert_near(net.params["fc"][0].data, [[0, 0]])


def test_a_callbacks_exception_reaches_the_caller_and_training_goes_on():
    solver, faults = caffe.get_solver(write_solver()), [None, ZeroDivisionError("once")]

    def fail_once():
        if faults and (fault := faults.pop(0)):
            raise fault

    solver.add_callback(fail_once, None)
    with pytest.raises(ZeroDivisionError, match="once"):
        solver.step(3)
    solver.step(2)
    assert solver.iter == 3


def test_a_callback_does_not_keep_its_solver_alive():
    solver = caffe.get_solver(write_solver())
    solver.add_callback(lambda solver=solver: solver.iter, None)
    alive = weakref.ref(solver)
    del solver
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("with_callback", [False, True])
def test_ctrl_c_ends_solve_with_a_snapshot(with_callback):
    solver = caffe.get_solver(write_solver(fields="max_iter: 2000000000"))
    if with_callback:
        solver.add_callback(lambda: None, None)

    def interrupt():  # This blocks unless the solver releases the GIL and its net's lock between iterations.
        while solver.iter < 10:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve()
    signal.signal(signal.SIGINT, previous)
    stopped = solver.iter
    assert Path(f"solver_iter_{stopped}.solverstate").exists()
    solver.step(2)
    assert solver.iter == stopped + 2
