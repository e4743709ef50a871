#!/usr/bin/env python3
"""Races ordinary nets on the CPU, from a script as Caffe's users write it, and prints Markdown tables.

Inference at batch 1 is beside ONNX Runtime and OpenVINO, which run our export, and training at batch 8 beside PyTorch.
All compute in fp32, on every core. The runners take turns, each in a process of its own, and a time is a runner's best.
yolov4-tiny needs DEMITASSE_ZOO to name a folder that has its cfg.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
OURS = "Demitasse, Python"
TRAINED = ["resnet50", "mobilenet_v2", "efficientnet_b0"]
INFERRED = [*TRAINED, "resnext50", "densenet121", "shufflenet_v2", "squeezenet", "unet", "yolov4_tiny"]


class Result(NamedTuple):
    step_ms: float
    first_ms: float  # From loading the model to its first answer.
    peak_mib: float


def prepare(name: str, scratch: Path, inference: bool) -> tuple[str, list[str]]:
    """Writes the files that all runners load. Returns the net's title, and the flags that name the files."""
    import caffe
    import race_nets
    import twin

    net, batch = race_nets.NETS[name], 1 if inference else 8
    model, weights = scratch / "net.prototxt", scratch / "net.caffemodel"
    lines = twin.training_prototxt(net.make(), (batch, 3, net.side, net.side)).splitlines()
    model.write_text("\n".join(line for line in lines if not (inference and '"label"' in line)))
    flags = [f"--race_net={name}", f"--model={model}", f"--batch={batch}", "--channels=3", f"--side={net.side}"]
    if not inference:
        return net.title, [*flags, "--warm_up=1", "--windows=3"]
    built = caffe.Net(model, caffe.TEST)
    for layer in built.layers:
        if layer.type == "BatchNorm":
            layer.blobs[1].data[...] = layer.blobs[2].data[...] = 1
    built.save(weights)
    caffe.export(model, weights, weights.with_suffix(".onnx"), check=False)
    return net.title, [*flags, "--inference", f"--weights={weights}", "--warm_up=3", "--windows=12"]


def measure(runner: str, flags: list[str]) -> Result:
    command = [sys.executable, str(ROOT / "benchmarks/cpu_step.py"), runner, "--steps=1", *flags]
    with subprocess.Popen([*command, f"--threads={len(os.sched_getaffinity(0))}"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"error: this failed: {' '.join(command)}")
    times = json.loads(output.splitlines()[-1])
    return Result(min(times["step_ms"]), times["first_ms"], usage.ru_maxrss / 1024)


def race(name: str, peers: list[str], rounds: int, scratch: Path, inference: bool) -> tuple[list[Result], list[str]]:
    """Prints a row. Returns each runner's result, ours first, and the flags that they were run with."""
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's, which has to stay small.
        title, flags = pool.submit(prepare, name, scratch, inference).result()
    turns = [[measure(runner, flags) for runner in (OURS, *peers)] for _ in range(rounds)]
    results = [Result(*map(min, zip(*own, strict=True))) for own in zip(*turns, strict=True)]
    cells = [f"{result.step_ms:.4g} ({result.peak_mib:.0f})" for result in results]
    print(f"| {title} | {' | '.join(cells)} | {speed_up(results):.2f} |", flush=True)
    return results, flags


def speed_up(results: list[Result]) -> float:
    return min(peer.step_ms for peer in results[1:]) / results[0].step_ms


def print_head(peers: list[str]) -> None:
    print(f"\n| ms a step (peak MiB) | ours | {' | '.join(peers)} | over the better |\n" + "| --- " * 5 + "|")


def race_inference(names: list[str], rounds: int, scratch: Path) -> None:
    print_head(peers := ["ONNX Runtime", "OpenVINO"])
    results = {name: race(name, peers, rounds, scratch, inference=True)[0] for name in names}
    print(f"| geometric mean | | | | {statistics.geometric_mean(map(speed_up, results.values())):.2f} |")
    firsts = (
        f"{runner} {result.first_ms:.0f}" for runner, result in zip((OURS, *peers), results[names[0]], strict=True)
    )
    print(f"\nMilliseconds from loading {names[0]} to its first answer: {'; '.join(firsts)}")


def race_training(names: list[str], rounds: int, scratch: Path) -> None:
    print_head(peers := ["PyTorch", "PyTorch, channels-last"])
    for name in names:
        results, flags = race(name, peers, rounds, scratch, inference=False)
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(measure, [OURS] * 2, [[*flags, "--windows=1", "--steps=8"]] * 2))
    slowdown = max(result.step_ms for result in both) / results[0].step_ms
    print(f"\nTwo trainings of {names[-1]} side by side take {slowdown:.2f} times as long as one.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["inference", "training"])
    parser.add_argument("--nets", nargs="+", choices=INFERRED)
    parser.add_argument("--rounds", type=int, default=3, help="the turns that each runner gets")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    args = parser.parse_args()
    try:
        versions = [f"{name} {metadata.version(name)}" for name in ("torch", "torchvision", "onnxruntime", "openvino")]
    except metadata.PackageNotFoundError as missing:
        sys.exit(f"error: {missing.name} is missing; pip install torch torchvision onnx onnxruntime openvino")
    sys.path.insert(0, str(args.build / "python"))
    os.environ.update(PYTHONPATH=sys.path[0], GLOG_minloglevel="2", CI="true")  # CI keeps OpenVINO's telemetry off.
    with tempfile.TemporaryDirectory() as scratch:
        if args.only != "training":
            names = args.nets or [name for name in INFERRED if "DEMITASSE_ZOO" in os.environ or "yolo" not in name]
            race_inference(names, args.rounds, Path(scratch))
        if args.only != "inference":
            race_training(args.nets or TRAINED, args.rounds, Path(scratch))
    print(f"\n{len(os.sched_getaffinity(0))} cores; {', '.join(versions)}")


if __name__ == "__main__":
    main()
