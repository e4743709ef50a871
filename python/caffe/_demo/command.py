"""Trains and scores LeNet with the commands that a user would type."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from google.protobuf import text_format

from .. import _native
from .._flags import positive_integer
from ..error import Error
from ..proto import caffe_pb2
from . import fashion_mnist

_DATABASES = {"train": "train_lmdb", "t10k": "test_lmdb"}  # The keys begin the names of the data set's files.


def _read(name: str, message: object) -> None:
    text_format.Parse(Path(__file__).with_name(name).read_text(), message)


def _net_text() -> str:
    """Returns the LeNet of models/lenet, reading databases in place of HDF5."""
    net = caffe_pb2.NetParameter()
    _read("train_test.prototxt", net)
    for layer, database in zip(net.layer[:2], _DATABASES.values(), strict=True):
        layer.type = "Data"
        layer.data_param.source = database
        layer.data_param.backend = caffe_pb2.DataParameter.LMDB
        layer.data_param.batch_size = layer.hdf5_data_param.batch_size
        layer.transform_param.scale = 1 / 255
        layer.ClearField("hdf5_data_param")
    return str(net)


def _write_definitions(folder: Path, iterations: int | None) -> int:
    """Writes the net and its solver, unless the folder has others by those names. Returns the number of iterations."""
    solver = caffe_pb2.SolverParameter()
    _read("solver.prototxt", solver)
    solver.net, solver.snapshot_prefix = "train_test.prototxt", "lenet"
    solver.max_iter = iterations or solver.max_iter
    texts = {folder / solver.net: _net_text().encode(), folder / "solver.prototxt": str(solver).encode()}
    for file, text in texts.items():
        if file.exists() and file.read_bytes() != text:
            raise Error(f"{file} is not the one that this demo would write; remove it, or give another --output")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        _native.write_file(file, text)
    return int(solver.max_iter)


def _caffe(folder: Path, *words: str) -> None:
    print(f"\n$ caffe {shlex.join(words)}", flush=True)
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "caffe", *words]
    if subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}).returncode != 0:
        raise Error(f"`caffe {words[0]}` has failed in {folder}; its message is above")


def run(flags: dict[str, str], _: list[str]) -> None:
    iterations = positive_integer(flags, "iterations", 0) if "iterations" in flags else None
    data = Path(flags.get("data") or fashion_mnist.default_folder()).absolute()
    fashion_mnist.provide(data, flags.get("url") or fashion_mnist.URL)
    folder = Path(flags.get("output") or "lenet_demo")
    iterations = _write_definitions(folder, iterations)

    print(f"$ cd {shlex.quote(str(folder))}")
    for part, database in _DATABASES.items():
        if not (folder / database).exists():
            files = (str(data / name) for name in fashion_mnist.CHECKSUMS if name.startswith(part))
            _caffe(folder, "convert_mnist_data", *files, database)
    device = [f"--{name}={flags[name]}" for name in ("gpu", "cpu", "threads") if name in flags]
    weights = f"lenet_iter_{iterations}.caffemodel"
    if not (folder / weights).exists():
        _caffe(folder, "train", "--solver", "solver.prototxt", *device)
    _caffe(folder, "test", "--model", "train_test.prototxt", "--weights", weights, *device)
