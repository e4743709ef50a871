#!/usr/bin/env python3
"""Times a training step from an ordinary pycaffe script, and prints one line of JSON as time_step does.

The script names no blob in advance. It reads the loss after every step, and could read any other blob.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import caffe
from caffe import _native

SOLVER = 'train_net: {net} lr_policy: "fixed" base_lr: 0.0001 momentum: 0.9 weight_decay: 0.0001 random_seed: 1'


def seconds_for(solver: caffe.SGDSolver, steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        solver.step(1)
        if not np.isfinite(solver.net.blobs["loss"].data):
            raise SystemExit("error: the loss is not finite")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="a net with the inputs `data` and `label`, and the top `loss`")
    parser.add_argument("--precision", default="bf16")
    for name, default in {"batch": 256, "warm_up": 10, "windows": 5, "steps": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    start = time.perf_counter()
    caffe.set_mode_gpu()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "solver.prototxt"
        path.write_text(SOLVER.format(net=json.dumps(args.model)))
        solver = caffe.SGDSolver(path, precision=args.precision)
    set_up = time.perf_counter() - start
    for blob in (solver.net.blobs["data"], solver.net.blobs["label"]):
        blob.reshape(args.batch, *list(blob.shape)[1:])
    images = solver.net.blobs["data"].data
    images[...] = np.random.default_rng(1).standard_normal(images.shape, np.float32)
    del images
    first_step = set_up + seconds_for(solver, 1)
    warm = first_step + seconds_for(solver, args.warm_up)
    result = {
        "step_ms": [1000 * seconds_for(solver, args.steps) / args.steps for _ in range(args.windows)],
        "first_step_s": first_step,
        "warm_s": warm,
        "peak_bytes": _native.peak_gpu_memory(),
        "parameters": sum(
            blob.count for layer in solver.net.layers if layer.type != "BatchNorm" for blob in layer.blobs
        ),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
