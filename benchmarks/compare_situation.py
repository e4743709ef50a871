#!/usr/bin/env python3
"""Times situation recognition in Demitasse and in PyTorch, on one GPU, and prints a Markdown table.

The head is Slice, the loss, decoding and both backward passes, in fp32. The whole net is a training step of the
published VGG-16 model, update included. Both sides get the same inputs, which stay on the GPU, and must start from the
same loss. Each figure is the median of five windows of steps, by the host's clock.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from compare_pytorch import MODES, ROOT, environment, print_row
from situation_problem import invent_sizes, read_sizes, write_problem

STEPS = {"head": 100, "net": 10}

Result = dict[str, Any]


def measure(command: list[str | Path]) -> list[Result]:
    process = subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        sys.exit(f"error: {' '.join(map(str, command))} failed with status {process.returncode}")
    return [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]


def report(title: str, runner: str, result: Result, ours: Result) -> None:
    if not math.isclose(result["loss"], ours["loss"], rel_tol=1e-4):
        sys.exit(f"error: {runner} starts from a loss of {result['loss']}, and Demitasse from {ours['loss']}")
    median, our_median = statistics.median(result["step_ms"]), statistics.median(ours["step_ms"])
    spread = (max(result["step_ms"]) - min(result["step_ms"])) / median
    speed_up = f"{median / our_median:.2f}" if "mode" in result else ""
    print_row(title, runner, f"{median:#.3g}", f"{spread:.1%}", speed_up, str(result.get("launches") or ""))


def compare(args: argparse.Namespace, folder: Path) -> None:
    write_problem(folder, read_sizes(args.structure) if args.structure else invent_sizes(), args.batch, args.precision)
    headings = ("work", "run by", "ms a step", "spread", "our speed-up", "launches")
    print_row(*headings)
    print_row(*["---"] * len(headings))
    for part in args.parts:
        command = [args.build / "benchmarks/situation_step", f"--solver={folder / part}.prototxt"]
        command.append(f"--steps={STEPS[part]}")
        (ours,) = measure(command)
        title = f"the head, batch {args.batch}" if part == "head" else f"the net, batch {args.batch}, {args.precision}"
        report(title, "Demitasse", ours, ours)
        if part == "head":
            report("", "Demitasse, every blob kept", measure([*command, "--keep_all_blobs"])[0], ours)
        if args.modes:
            flags = [f"--part={part}", f"--steps={STEPS[part]}", f"--precision={args.precision}"]
            for peer in measure(
                [sys.executable, ROOT / "benchmarks/pytorch_situation.py", folder, *args.modes, *flags]
            ):
                report("", MODES[peer["mode"]], peer, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=STEPS, default=list(STEPS), help="what to time")
    parser.add_argument("--modes", nargs="*", choices=MODES, default=["eager", "graph"], help="how to run PyTorch")
    parser.add_argument("--structure", type=Path, help="a structure file, in place of an invented one of imSitu's size")
    parser.add_argument("--batch", type=int, default=64, help="images in a step")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="bf16", help="for the whole net")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    args = parser.parse_args()
    if args.batch < 1:
        parser.error("--batch takes 1 or more")
    try:
        with tempfile.TemporaryDirectory() as folder:
            compare(args, Path(folder))
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
