#!/usr/bin/env python3
"""Times the same work on the CPU in Demitasse, PyTorch, OpenCV 4 and ONNX Runtime, and prints a Markdown table.

All compute in fp32 on the same number of threads. The runners take turns, each in a process of its own, and each figure
is the median of all that runner's timing windows. The detectors' rows need DEMITASSE_ZOO to name a folder that has
their definitions.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ZOO = Path(os.environ.get("DEMITASSE_ZOO", ""))
OURS = ("Demitasse, C++", "Demitasse, Python")
TORCH = ("PyTorch", "PyTorch, channels-last")
DEPLOYED = ("OpenCV", "ONNX Runtime")
PEER_PACKAGES = ("torch", "opencv-python-headless", "onnxruntime")


@dataclass(frozen=True)
class Workload:
    title: str
    model: Path
    shape: tuple[int, int, int]  # The batch size, the number of channels, and the height and width.
    steps: int
    peers: tuple[str, ...]

    @property
    def inference(self) -> bool:
        return "inference" in self.title


RESNET = ROOT / "models/resnet50/train.prototxt"
WORKLOADS = {
    "inference": Workload("ResNet-50 inference, batch 1", RESNET, (1, 3, 224), 10, TORCH + DEPLOYED),
    "training": Workload("ResNet-50 training, batch 8", RESNET, (8, 3, 224), 1, TORCH),
    "ssd": Workload("MobileNet-SSD inference", ZOO / "ssd/mobilenet_ssd/deploy.prototxt", (1, 3, 300), 20, DEPLOYED),
    "yolo": Workload("yolov4-tiny inference", ZOO / "darknet/yolov4-tiny.cfg", (1, 3, 416), 10, DEPLOYED),
    "lenet": Workload("LeNet training, batch 64", ROOT / "models/lenet/train_test.prototxt", (64, 1, 28), 100, TORCH),
}


def with_inputs(work: Workload, scratch: Path) -> Path:
    """Writes a classifier of models/ with an Input layer for its data, and only the layers that the step needs."""
    from google.protobuf import text_format

    from caffe.proto import caffe_pb2

    batch, channels, side = work.shape
    net = caffe_pb2.NetParameter()
    source = net.layer.add(name="data", type="Input", top=["data"])
    source.input_param.shape.add(dim=[batch, channels, side, side])
    if not work.inference:
        source.top.append("label")
        source.input_param.shape.add(dim=[batch])
    unwanted = ("Accuracy", "SoftmaxWithLoss") if work.inference else ("Accuracy",)
    layers = text_format.Parse(work.model.read_text(), caffe_pb2.NetParameter()).layer
    net.layer.extend(layer for layer in layers if layer.bottom and layer.type not in unwanted)
    path = scratch / "net.prototxt"
    path.write_text(str(net))
    return path


def prepare(work: Workload, scratch: Path) -> list[str]:
    """Writes the files that all runners load, and returns the flags that name them."""
    import numpy as np

    import caffe

    model = with_inputs(work, scratch) if work.model.is_relative_to(ROOT / "models") else work.model
    if not work.inference:
        return [f"--model={model}"]
    net = caffe.Net(model, caffe.TEST)
    random = np.random.default_rng(1)
    for name, blobs in net.params.items():
        first = blobs[0].data
        if net.layer_dict[name].type == "BatchNorm":
            blobs[1].data[...] = blobs[2].data[...] = 1
        elif first.ndim > 1:
            first[...] = random.normal(0, (first[0].size / 1.5) ** -0.5, first.shape)
    weights = scratch / ("net.weights" if model.suffix == ".cfg" else "net.caffemodel")
    net.save(weights)
    # A YOLO is exported only up to its heads, so that every runner does the same work.
    caffe.export(model, weights, weights.with_suffix(".onnx"), blobs=net.outputs if model.suffix == ".cfg" else None)
    return ["--inference", f"--model={model}", f"--weights={weights}"]


def measure(command: list[str]) -> tuple[list[float], int]:
    """Returns the milliseconds of a step in each window, and the process's peak resident memory in KiB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"error: this failed: {' '.join(command)}")
    return json.loads(output.splitlines()[-1])["step_ms"], usage.ru_maxrss


def compare(work: Workload, args: argparse.Namespace, scratch: Path) -> None:
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's, which has to stay small.
        flags = pool.submit(prepare, work, scratch).result()
    flags += [f"--{name}={size}" for name, size in zip(("batch", "channels", "side"), work.shape, strict=True)]
    flags += [f"--steps={work.steps}", f"--warm_up={max(work.steps // 2, 2)}", "--windows=3"]
    times: dict[str, list[float]] = {runner: [] for runner in OURS + (() if args.alone else work.peers)}
    peaks = {}
    for runner in list(times) * args.rounds:
        if runner == OURS[0]:
            command = [str(args.build / "benchmarks/time_step"), "--cpu", "--precision=fp32", "--classes=10"]
        else:
            command = [sys.executable, str(ROOT / "benchmarks/cpu_step.py"), runner]
            command += [f"--net={work.model.parent.name}", f"--threads={args.threads}"]
        windows, peaks[runner] = measure(command + flags)
        times[runner] += windows

    ours = [statistics.median(times[runner]) for runner in OURS]
    for runner, windows in times.items():
        median = statistics.median(windows)
        speed_ups = "" if runner in OURS else ", ".join(f"{median / each:.2f}" for each in ours)
        cells = (work.title if runner == OURS[0] else "", runner, f"{median:.4g}")
        spread = (max(windows) - min(windows)) / median
        print("|", " | ".join([*cells, f"{spread:.0%}", speed_ups, f"{peaks[runner] / 1024:.0f}"]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, help="the rows to time")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3, help="the turns that each runner gets")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    args = parser.parse_args()
    try:
        versions = [f"{name} {metadata.version(name)}" for name in (() if args.alone else PEER_PACKAGES)]
    except metadata.PackageNotFoundError as missing:
        sys.exit(f"error: {missing.name} is missing; pip install torch 'opencv-python-headless<5' onnx onnxruntime")
    sys.path.insert(0, str(args.build / "python"))
    os.environ.update(OMP_NUM_THREADS=str(args.threads), PYTHONPATH=sys.path[0], GLOG_minloglevel="2")

    print("| work | run by | ms a step | spread | our speed-up: C++, Python | peak MiB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for work in [WORKLOADS[name] for name in args.only or WORKLOADS]:
        if not work.model.is_file():
            print(f"| {work.title} | | skipped: there is no {work.model} |")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            compare(work, args, Path(scratch))
    print(f"\n{args.threads} threads;", ", ".join(versions))


if __name__ == "__main__":
    main()
