#!/usr/bin/env python3
"""Shows how the time to build and train a net grows with its layers, and memory with the size of an HDF5 file."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

ROW_VALUES = 1024
ROWS_PER_MEGABYTE = 256
INPUT = 'layer { name: "data" type: "DummyData" top: "x0" dummy_data_param { shape { dim: [2, 2, 2, 2] } } }\n'
BLOCK = """
layer {{ name: "conv{i}" type: "Convolution" bottom: "x{h}" top: "y{i}"
         convolution_param {{ num_output: 2 kernel_size: 1 }} }}
layer {{ name: "norm{i}" type: "BatchNorm" bottom: "y{i}" top: "y{i}" }}
layer {{ name: "scale{i}" type: "Scale" bottom: "y{i}" top: "y{i}" }}
layer {{ name: "sum{i}" type: "Eltwise" bottom: "y{i}" bottom: "x{h}" top: "x{i}" }}
layer {{ name: "relu{i}" type: "ReLU" bottom: "x{i}" top: "x{i}" }}
"""
ROWS_NET = """
layer { name: "data" type: "HDF5Data" top: "x" hdf5_data_param { source: "list.txt" batch_size: 256 shuffle: true } }
layer { name: "loss" type: "Reduction" bottom: "x" top: "loss" loss_weight: 1 }
"""


def train(caffe: Path, folder: Path, net: str, iterations: int) -> str:
    """Trains the net, and returns a description of the CPU time and the memory that it took."""
    (folder / "net.prototxt").write_text(net)
    solver = f'net: "net.prototxt" base_lr: 0 lr_policy: "fixed" max_iter: {iterations}'
    (folder / "solver.prototxt").write_text(solver)
    command = [str(caffe), "train", "--cpu", "--minloglevel", "1", "--solver", "solver.prototxt"]
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, "OMP_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit("training failed")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s of CPU, {usage.ru_maxrss >> 10} MiB"


def residual_net(layers: int) -> str:
    blocks = layers // BLOCK.count("layer {")
    body = "".join(BLOCK.format(h=i, i=i + 1) for i in range(blocks))
    return INPUT + body + f'layer {{ name: "loss" type: "Reduction" bottom: "x{blocks}" top: "loss" loss_weight: 1 }}'


def write_rows(folder: Path, megabytes: int) -> None:
    with h5py.File(folder / "rows.h5", "w") as file:
        rows = file.create_dataset("x", (megabytes * ROWS_PER_MEGABYTE, ROW_VALUES), np.float32)
        for start in range(0, len(rows), ROWS_PER_MEGABYTE):
            rows[start : start + ROWS_PER_MEGABYTE] = np.ones((ROWS_PER_MEGABYTE, ROW_VALUES), np.float32)
    (folder / "list.txt").write_text("rows.h5\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--caffe", type=Path, default=Path("build/tools/caffe"))
    caffe = parser.parse_args().caffe.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for layers in (1_000, 10_000):
            print(f"{layers} layers, one iteration: {train(caffe, folder, residual_net(layers), 1)}")
        for megabytes in (256, 2560):
            write_rows(folder, megabytes)
            print(f"{megabytes} MiB of HDF5, one shuffled epoch: {train(caffe, folder, ROWS_NET, megabytes)}")


if __name__ == "__main__":
    main()
