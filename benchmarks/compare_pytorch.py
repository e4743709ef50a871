#!/usr/bin/env python3
"""Times the same work in Demitasse and in PyTorch, on one GPU and with the same cuDNN, and prints a Markdown table.

A training step is the forward and backward passes and an SGD update with momentum and weight decay, on random data
that is already on the GPU. An inference step waits for its result. Each figure comes from a process of its own, and is
the median of five windows of steps. Demitasse starts with an empty tuning cache.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from synthetic_lmdb import make_lmdb

ROOT = Path(__file__).resolve().parent.parent
MODES = {
    "defaults": "PyTorch as it comes, with tf32",
    "eager": "PyTorch, eager",
    "graph": "PyTorch, CUDA graph",
    "compile": "PyTorch, compiled + graph",
}


@dataclass(frozen=True)
class Workload:
    title: str
    net: str
    flags: str
    peers: tuple[str, ...] = ("eager",)
    from_lmdb: bool = False
    from_script: bool = False


WORKLOADS = {
    "resnet50": Workload("ResNet-50 training, batch 256, bf16", "resnet50", "--batch=256"),
    "script": Workload("the same from a pycaffe script", "resnet50", "--batch=256", (), from_script=True),
    "lmdb": Workload("the same from an LMDB of JPEGs, cached engines", "resnet50", "--batch=256", (), from_lmdb=True),
    "fp16": Workload("ResNet-50 training, batch 256, fp16", "resnet50", "--batch=256 --precision=fp16", ()),
    "fp32": Workload(
        "ResNet-50 training, batch 64, fp32 (our default)",
        "resnet50",
        "--batch=64 --precision=fp32 --steps=10",
        ("eager", "defaults"),
    ),
    "tf32": Workload("ResNet-50 training, batch 256, tf32", "resnet50", "--batch=256 --precision=tf32 --steps=10"),
    "small": Workload("ResNet-50 training, batch 32, bf16", "resnet50", "--batch=32", ("graph",)),
    "vgg16": Workload("VGG-16 training, batch 64, bf16", "vgg16", "--batch=64"),
    "googlenet": Workload("GoogLeNet training, batch 128, bf16", "googlenet", "--batch=128"),
    "mobilenet": Workload("MobileNet v1 training, batch 128, bf16", "mobilenet", "--batch=128"),
    "lenet": Workload(
        "LeNet training, batch 64, tf32",
        "lenet",
        "--batch=64 --channels=1 --side=28 --classes=10 --precision=tf32 --steps=500",
        ("graph",),
    ),
}


@dataclass
class Result:
    step_ms: list[float]  # The mean time of a step in each window.
    first_step_s: float
    warm_s: float  # The seconds until the end of the warm-up, during which engines are timed and graphs captured.
    peak_bytes: int
    parameters: int
    estimated_bytes: int = 0
    graphs_replayed: int = 0
    setting: str = ""

    @property
    def median_ms(self) -> float:
        return statistics.median(self.step_ms)


def environment() -> dict[str, str]:
    """Returns an environment in which the cuDNN of PyTorch's wheel, if it has one, comes before the system's."""
    env = {"GLOG_minloglevel": "1", **os.environ}
    cudnn = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    if cudnn and cudnn.submodule_search_locations:
        folders = [str(Path(folder) / "lib") for folder in cudnn.submodule_search_locations]
        env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [*folders, env.get("LD_LIBRARY_PATH")]))
    else:
        print("PyTorch's own cuDNN was not found, so the two sides may use different versions.", file=sys.stderr)
    return env


def measure(command: list[str], env: dict[str, str]) -> Result | None:
    process = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True, check=False)
    return Result(**json.loads(process.stdout.splitlines()[-1])) if process.returncode == 0 else None


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def report(title: str, runner: str, result: Result | None, ours: Result | None) -> bool:
    if result is None:
        print_row(title, runner, "failed")
        return False
    if ours and result.parameters != ours.parameters:
        print_row(title, runner, f"another net: it has {result.parameters} parameters, and ours {ours.parameters}")
        return False
    print_row(
        title,
        runner,
        f"{result.median_ms:#.3g}",
        f"{(max(result.step_ms) - min(result.step_ms)) / result.median_ms:.1%}",
        f"{result.median_ms / ours.median_ms:.2f}" if ours else "",
        f"{result.peak_bytes / 2**30:.2f}"
        + (f" ({result.estimated_bytes / 2**30:.2f})" if result.estimated_bytes else ""),
        f"{result.first_step_s:.1f}",
        f"{result.warm_s:.1f}",
    )
    return True


def compare(workloads: list[Workload], build: Path, with_peers: bool, scratch: Path) -> bool:
    time_step = build / "benchmarks/time_step"
    env = environment() | {"DEMITASSE_CACHE_DIR": str(scratch)}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(build / "python"), env.get("PYTHONPATH")]))
    headings = (
        "work",
        "run by",
        "ms a step",
        "spread",
        "our speed-up",
        "GiB (estimate)",
        "first step, s",
        "warmed up, s",
    )
    print_row(*headings)
    print_row(*["---"] * len(headings))
    succeeded = True
    settings = set()
    for work in workloads:
        (model,) = (ROOT / "models" / work.net).glob("train*.prototxt")
        program = [sys.executable, "benchmarks/script_step.py"] if work.from_script else [str(time_step)]
        command = [*program, f"--model={model}", *work.flags.split()]
        if work.from_lmdb:
            command.append(f"--lmdb={make_lmdb(build / 'tools/convert_imageset', scratch)}")
        ours = measure(command, env)
        succeeded &= report(work.title, "Demitasse", ours, None)
        for mode in work.peers if with_peers else ():
            command = [sys.executable, "benchmarks/pytorch_step.py", f"--net={work.net}", f"--mode={mode}"]
            peer = measure([*command, *work.flags.split()], env)
            succeeded &= report("", MODES[mode], peer, ours)
            settings |= {peer.setting} if peer else set()
    print("", *settings, sep="\n")
    return succeeded


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="the rows to time")
    parser.add_argument("--alone", action="store_true", help="leave PyTorch out")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    args = parser.parse_args()
    build = args.build.resolve()
    if not (build / "benchmarks/time_step").is_file():
        sys.exit(f"error: {build}/benchmarks/time_step is missing; run make first")
    if not args.alone and importlib.util.find_spec("torch") is None:
        sys.exit(f"error: {sys.executable} has no PyTorch; install it, or give --alone to do without")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if compare([WORKLOADS[name] for name in args.only], build, not args.alone, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
