#!/usr/bin/env python3
"""Times a whole ResNet-50 training step in Demitasse and in PyTorch, on one GPU and with the same cuDNN.

A step is the forward and backward passes and an SGD update with momentum and weight decay, on random data that is
already on the GPU. Each side runs in a process of its own. The figure is the median of several windows of steps.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODES = {"eager": "PyTorch, eager", "graph": "PyTorch, CUDA graph", "compile": "PyTorch, compiled + graph"}


@dataclass
class Result:
    step_ms: list[float]  # The mean step of each window.
    first_step_s: float
    peak_bytes: int
    loss: float
    setting: str = ""

    @property
    def median_ms(self) -> float:
        return statistics.median(self.step_ms)


def environment() -> dict[str, str]:
    """Puts the cuDNN of PyTorch's wheel, if it has one, ahead of the system's."""
    env = {"GLOG_minloglevel": "1", **os.environ}
    cudnn = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    if cudnn and cudnn.submodule_search_locations:
        folders = [str(Path(folder) / "lib") for folder in cudnn.submodule_search_locations]
        env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [*folders, env.get("LD_LIBRARY_PATH")]))
    else:
        print("PyTorch's own cuDNN was not found, so the two sides may use different versions.", file=sys.stderr)
    return env


def measure(name: str, command: list[str], env: dict[str, str]) -> Result | None:
    print(f"Timing {name}...", file=sys.stderr)
    process = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        print(f"{name} failed with status {process.returncode}.", file=sys.stderr)
        return None
    return Result(**json.loads(process.stdout.splitlines()[-1]))


def table(results: dict[str, Result | None], batch: int) -> str:
    ours = results["Demitasse"]
    rows = [["", "ms/step", "range", "images/s", "our speed-up", "peak GiB", "first step, s"]]
    for name, result in results.items():
        if result is None:
            rows.append([name, "failed", *[""] * 5])
            continue
        rows.append(
            [
                name,
                f"{result.median_ms:.2f}",
                f"{min(result.step_ms):.2f}-{max(result.step_ms):.2f}",
                f"{1000 * batch / result.median_ms:.0f}",
                f"{result.median_ms / ours.median_ms:.2f}x" if ours and result is not ours else "",
                f"{result.peak_bytes / 2**30:.2f}",
                f"{result.first_step_s:.1f}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is too small; use 1 or more")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=["eager"], help="how to run PyTorch, if at all")
    parser.add_argument("--batch", type=positive, default=256, help="images in a step")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="bf16", help="on both sides")
    parser.add_argument("--windows", type=positive, default=5, help="windows to time")
    parser.add_argument("--steps", type=positive, default=20, help="steps in a window")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    args = parser.parse_args()
    train_step = args.build.resolve() / "benchmarks/train_step"
    if not train_step.is_file():
        sys.exit(f"error: {train_step} is missing; run make first")
    if args.modes and importlib.util.find_spec("torch") is None:
        sys.exit(f"error: {sys.executable} has no PyTorch; install it, or give an empty --modes to do without")

    env = environment()
    work = [f"--{flag}={getattr(args, flag)}" for flag in ("batch", "precision", "windows", "steps")]
    commands = {"Demitasse": [str(train_step), "--solver=models/resnet50/solver.prototxt"]}
    commands |= {MODES[mode]: [sys.executable, "benchmarks/pytorch_step.py", f"--mode={mode}"] for mode in args.modes}
    results = {name: measure(name, command + work, env) for name, command in commands.items()}

    print(f"ResNet-50 training, batch {args.batch}, {args.precision}; median of {args.windows} x {args.steps} steps")
    for setting in {result.setting for result in results.values() if result and result.setting}:
        print(setting)
    print(table(results, args.batch))
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
