"""No error, signal, fork or second run loses finished work."""

import shutil
import stat
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import caffe
from pycaffe_support import BUILD, LINEAR, environment, load, run, run_script, tool, write, write_solver

pytestmark = pytest.mark.usefixtures("scratch")

IMAGES = """
layer { name: "in" type: "ImageData" top: ["data", "label"] image_data_param { source: "list.txt" }
        transform_param { scale: 0.01 } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["fc", "label"] top: "loss" }
"""
NOISE = """
layer { type: "DummyData" top: ["x", "y"] dummy_data_param { shape { dim: [2, 2] } data_filler { type: "gaussian" } } }
layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc" inner_product_param { num_output: 2 } }
layer { type: "EuclideanLoss" bottom: ["fc", "y"] top: "loss" }
"""
RUN = 'snapshot_prefix: "run" random_seed: 1 momentum: 0.5 '
TRAIN = "train --solver solver.prototxt "


def write_images(count):
    for i in range(count):
        Image.new("L", (1, 1), 10 * i).save(f"{i}.png")
    write("list.txt", "".join(f"{i}.png {i % 2}\n" for i in range(count)))


def content(name):
    return Path(name).read_bytes()


def names(folder="."):
    return sorted(path.name for path in Path(folder).glob("run_*"))


@pytest.mark.parametrize("from_python", [False, True])
def test_an_error_leaves_a_snapshot_that_resumes_exactly(from_python):
    write_images(9)
    solver = write_solver(IMAGES, RUN + "max_iter: 9 iter_size: 2")
    tool(TRAIN)
    whole = content("run_iter_9.caffemodel")
    Path("7.png").rename("kept.png")
    if from_python:
        with pytest.raises(caffe.Error, match=r"7\.png"):
            caffe.get_solver(solver).solve()
    else:
        assert "7.png" in tool(TRAIN, status=1).stderr
    assert names() == ["run_earlier_1", "run_iter_3.caffemodel", "run_iter_3.solverstate"]
    Path("kept.png").rename("7.png")
    if from_python:
        caffe.get_solver(solver).solve("run_iter_3.solverstate")
    else:
        tool(TRAIN + "--resume")
    assert content("run_iter_9.caffemodel") == whole


@pytest.mark.parametrize("call", ["solve()", "step(10**9)"])
def test_sigterm_takes_a_snapshot_from_python(call):
    write_solver(NOISE, RUN + "max_iter: 1000000000 snapshot_after_train: false")
    script = f"""
        import os, signal, caffe
        solver = caffe.get_solver("solver.prototxt")
        solver.add_callback(lambda: solver.iter == 5 and os.kill(os.getpid(), signal.SIGTERM))
        solver.{call}"""
    run_script(script, status=143)
    assert names() == ["run_iter_5.caffemodel", "run_iter_5.solverstate"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("os.kill(os.getpid(), signal.SIGHUP)", 129), ("os.kill(os.getpid(), signal.SIGTERM)", 143), ("1 / 0", 1)],
)
def test_a_script_that_ends_between_steps_leaves_a_snapshot(ending, status):
    write_solver(NOISE, RUN)
    script = f"""
        import os, signal, caffe
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be running under nohup.
        def main():
            solver = caffe.get_solver("solver.prototxt")
            solver.step(3)
            {ending}
        main()"""
    run_script(script, status=status)
    assert names() == ["run_iter_3.caffemodel", "run_iter_3.solverstate"]


def test_the_weights_that_a_run_starts_from_stay():
    write_solver(NOISE, RUN + "max_iter: 2")
    tool(TRAIN)
    write_solver(NOISE, RUN + "max_iter: 3")
    for _ in range(2):
        tool(TRAIN + "--weights run_iter_2.caffemodel")
    assert "run_iter_2.caffemodel" in names()


def test_an_overwritten_run_is_not_resumed():
    write_solver(NOISE, RUN + "max_iter: 6")
    tool(TRAIN)
    write_solver(NOISE, RUN + "max_iter: 3")
    tool(TRAIN + "--overwrite")
    assert "Resuming from run_iter_3.solverstate" in tool(TRAIN + "--resume").stderr


def test_a_second_run_moves_the_first_aside_unless_told_to_overwrite():
    write_solver(NOISE, RUN + "max_iter: 4 snapshot: 2")
    tool(TRAIN)
    first, files = content("run_iter_4.caffemodel"), names()
    write_solver(NOISE, RUN + "max_iter: 4 weight_decay: 0.1")
    assert "Moved 4 files of an earlier run to run_earlier_1" in tool(TRAIN).stderr
    assert names("run_earlier_1") == files
    assert content("run_earlier_1/run_iter_4.caffemodel") == first != content("run_iter_4.caffemodel")
    tool(TRAIN + "--overwrite")
    assert not Path("run_earlier_2").exists()
    Path("run_iter_4.caffemodel").chmod(0o444)
    tool(TRAIN + "--overwrite")
    assert names("run_earlier_2") == ["run_iter_4.caffemodel"]


def test_a_resumed_run_keeps_its_past_and_moves_another_future_aside():
    write_solver(NOISE, RUN + "max_iter: 6 snapshot: 2")
    tool(TRAIN)
    tool(TRAIN + "--snapshot run_iter_4.solverstate")
    assert names("run_earlier_1") == ["run_iter_6.caffemodel", "run_iter_6.solverstate"]
    assert len(names()) == 7


def test_a_prefix_serves_one_process_at_a_time():
    solver = caffe.get_solver(write_solver(NOISE, RUN + "max_iter: 4 snapshot: 1"))
    solver.step(1)
    assert "another run is still writing" in tool(TRAIN, status=1).stderr
    del solver
    tool(TRAIN)


@pytest.mark.parametrize("form", ["BINARYPROTO", "HDF5"])
def test_a_schedule_that_follows_the_mean_loss_resumes_exactly(form):
    fields = f"max_iter: 60 snapshot: 10 average_loss: 7 gamma: 0.5 plateau_winsize: [9, 9, 9] snapshot_format: {form}"
    solver = write_solver(NOISE, RUN + fields)
    solver.write_text(solver.read_text().replace("fixed", "plateau"))
    ending = ".h5" if form == "HDF5" else ""
    tool(TRAIN)
    whole = content(f"run_iter_60.caffemodel{ending}")
    for start in (30, 20, 10):
        tool(TRAIN + f"--snapshot run_iter_{start}.solverstate{ending}")
        assert content(f"run_iter_60.caffemodel{ending}") == whole


def test_a_foreign_state_is_not_resumed():
    write_solver(NOISE, RUN + "max_iter: 4")
    tool(TRAIN)
    write_solver(NOISE, RUN + 'max_iter: 8 type: "Nesterov"')
    assert "SGD wrote it, but the solver's type is Nesterov" in tool(TRAIN + "--resume", status=1).stderr
    write_solver(NOISE, RUN.replace("seed: 1", "seed: 2") + "max_iter: 2")
    tool(TRAIN)
    shutil.copytree("run_earlier_1", ".", dirs_exist_ok=True)
    assert "the two are of different runs" in tool(TRAIN + "--resume", status=1).stderr


@pytest.mark.parametrize("name", ["net.caffemodel", "net.h5"])
def test_an_output_keeps_its_permissions_and_a_protected_one_stays(name):
    net, file = load(LINEAR), write(name, "old")
    file.chmod(0o600)
    net.save(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    saved = content(name)
    file.chmod(0o400)
    net.params["fc"][0].data[...] = 7
    with pytest.raises(caffe.Error, match="is write-protected"):
        net.save(file)
    assert content(name) == saved
    assert sorted(path.name for path in Path().iterdir()) == sorted([name, "net.prototxt"])


def test_a_database_keeps_its_folders_permissions_even_with_closed_streams():
    write_images(3)
    Path("db").mkdir(mode=0o700)
    run("sh", "-c", '"$0" convert_imageset ./ list.txt db >&- 2>&-', BUILD / "tools/caffe")
    assert stat.S_IMODE(Path("db").stat().st_mode) == 0o700
    assert "mean_value channel [0]: 10" in tool("compute_image_mean db").stderr


def test_a_database_that_is_replaced_while_it_is_read_is_an_error():
    write_images(3)
    tool("convert_imageset ./ list.txt small")
    write("list.txt", "0.png 0\n" * 2000)
    tool("convert_imageset ./ list.txt db")
    net = load('layer { type: "Data" top: "data" data_param { source: "db" batch_size: 10 } }')
    net.forward()
    shutil.copyfile("small/data.mdb", "db/data.mdb")
    with pytest.raises(caffe.Error, match="db: has been changed while it was being read"):
        [net.forward() for _ in range(200)]


def test_two_nets_and_a_reader_share_an_hdf5_output():
    output = 'layer { type: "HDF5Output" bottom: ["x", "y"] hdf5_output_param { file_name: "out.h5" } }'
    solver = caffe.get_solver(write_solver(NOISE + output, "test_iter: 1 test_interval: 10"))
    solver.step(1)
    reader = "import h5py, time; file = h5py.File('out.h5'); print(flush=True); time.sleep(0.3)"
    with subprocess.Popen([sys.executable, "-c", reader], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        solver.step(1)
    with h5py.File("out.h5") as file:
        assert len(np.unique(file["data"][:, 0])) == 6


def test_a_forked_child_goes_on_with_the_data_and_exits():
    write_images(40)
    write("net.prototxt", IMAGES)
    run_script(
        """
        import os, sys, caffe
        net = caffe.Net("net.prototxt", caffe.TEST)
        net.forward()
        if os.fork() == 0:
            seen = [round(10 * net.forward(["data"])["data"].max()) for _ in range(24)]
            sys.exit(seen != list(range(1, 25)))
        if os.fork() == 0:
            sys.exit(0)
        assert os.wait()[1] == os.wait()[1] == 0""",
        timeout=60,
    )


def test_a_child_that_was_forked_during_a_pass_gets_an_error():
    write("net.prototxt", LINEAR)
    run_script(
        """
        import os, threading, caffe
        net = caffe.Net("net.prototxt", caffe.TEST)
        started, forked = threading.Event(), threading.Event()
        net.before_forward(lambda _: (started.set(), forked.wait()))
        threading.Thread(target=net.forward).start()
        started.wait()
        if os.fork() == 0:
            try:
                net.forward()
            except caffe.Error as error:
                os._exit("forked" not in str(error))
            os._exit(1)
        forked.set()
        assert os.wait()[1] == 0""",
        timeout=60,
    )


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [({"SLURM_STEP_NUM_TASKS": "2"}, "srun --mpi=pmix"), ({"PMI_SIZE": "2", "PMI_RANK": "0"}, "MPI")],
)
def test_tasks_that_cannot_join_do_not_train_alone(variables, complaint):
    write_solver(NOISE, RUN + "max_iter: 4")
    assert complaint in tool(TRAIN, status=1, **variables).stderr
    assert not names()


@pytest.mark.skipif(not (BUILD / "lib/libdemitasse_mpi.so").exists(), reason="this build has no MPI")
def test_a_signal_to_mpirun_leaves_a_snapshot():
    write_solver(NOISE, RUN + "max_iter: 1000000000 display: 1000")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", BUILD / "tools/caffe"]
    command = [*launcher, *TRAIN.split(), "--cpu", "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment()) as job:
        next(line for line in job.stderr if "Iteration 1000" in line)
        job.terminate()
        job.communicate(timeout=60)
    assert caffe.get_solver("solver.prototxt").resume()
