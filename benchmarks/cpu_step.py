#!/usr/bin/env python3
"""Times a step on the CPU from Python, in Demitasse or a peer, and prints one line of JSON. The CPU's races call this.

Each runner imports only its own library, so that the process's peak memory is that library's.
"""

import argparse
import importlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Step = Callable[[], object]
Images = NDArray[np.float32]


def demitasse(args: argparse.Namespace, images: Images) -> Step:
    """Returns the step as a script written for Caffe would run it, with every blob readable."""
    import caffe

    if args.inference:
        net = caffe.Net(args.model, args.weights, caffe.TEST)
        return lambda: net.forward(data=images)
    path = Path(args.model).with_suffix(f".{os.getpid()}.solver")
    path.write_text(f"net: '{args.model}' lr_policy: 'fixed' base_lr: 0.0001 momentum: 0.9 weight_decay: 0.0001")
    solver = caffe.get_solver(path)
    solver.net.blobs["data"].data[...] = images
    solver.net.blobs["label"].data[...] = np.arange(len(images)) % 10
    return lambda: solver.step(1)


def pytorch(args: argparse.Namespace, images: Images, channels_last: bool = False) -> Step:
    import torch

    import pytorch_nets
    import race_nets

    layout = torch.channels_last if channels_last else torch.contiguous_format
    make = race_nets.NETS[args.race_net].make if args.race_net else pytorch_nets.NETS[args.net]
    model = make().to(memory_format=layout)
    batch = torch.from_numpy(images).contiguous(memory_format=layout)
    if args.inference:
        model.eval()
        infer: Step = torch.inference_mode()(lambda: model(batch))
        return infer
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0001, momentum=0.9, weight_decay=0.0001, fused=True)
    labels = torch.arange(len(images)) % 10

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        torch.nn.functional.cross_entropy(model(batch), labels).backward()
        optimizer.step()

    return step


def opencv(args: argparse.Namespace, images: Images) -> Step:
    import cv2

    cv2.setNumThreads(args.threads)
    net = cv2.dnn.readNet(args.weights, args.model)
    outputs = net.getUnconnectedOutLayersNames()

    def step() -> None:
        net.setInput(images)
        net.forward(outputs)

    return step


def onnxruntime(args: argparse.Namespace, images: Images) -> Step:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = args.threads
    session = ort.InferenceSession(Path(args.weights).with_suffix(".onnx"), options, ["CPUExecutionProvider"])
    return lambda: session.run(None, {"data": images})


def openvino(args: argparse.Namespace, images: Images) -> Step:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(Path(args.weights).with_suffix(".onnx"))
    model.reshape(list(images.shape))
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": args.threads}
    compiled = core.compile_model(model, "CPU", settings)
    return lambda: compiled([images])


LIBRARIES = {"Demitasse, Python": "caffe", "ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}
RUNNERS: dict[str, Callable[[argparse.Namespace, Images], Step]] = {
    "Demitasse, Python": demitasse,
    "PyTorch": pytorch,
    "PyTorch, channels-last": lambda args, images: pytorch(args, images, channels_last=True),
    "OpenCV": opencv,
    "ONNX Runtime": onnxruntime,
    "OpenVINO": openvino,
}


def milliseconds_each(step: Step, steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return 1000 * (time.perf_counter() - start) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", choices=RUNNERS)
    parser.add_argument("--inference", action="store_true")
    for name in ("net", "race_net", "model", "weights"):
        parser.add_argument(f"--{name}")
    for name in ("batch", "channels", "side", "threads", "warm_up", "windows", "steps"):
        parser.add_argument(f"--{name}", type=int, required=True)
    args = parser.parse_args()

    shape = (args.batch, args.channels, args.side, args.side)
    images = np.random.default_rng(1).standard_normal(shape, np.float32)
    importlib.import_module(LIBRARIES.get(args.runner, "numpy"))  # The time to the first answer starts after this.
    start = time.perf_counter()
    step = RUNNERS[args.runner](args, images)
    step()
    first_ms = 1000 * (time.perf_counter() - start)
    milliseconds_each(step, args.warm_up)
    print(
        json.dumps(
            {"first_ms": first_ms, "step_ms": [milliseconds_each(step, args.steps) for _ in range(args.windows)]}
        )
    )


if __name__ == "__main__":
    main()
