#!/usr/bin/env python3
"""Races Demitasse against PyTorch on ten ordinary nets, on one GPU and in bf16, and prints Markdown tables.

Training is with the update, against torch.compile in a CUDA graph. Inference is at batch 1 and 64, against PyTorch with
BatchNorm folded, in a CUDA graph. The nets compile side by side, and are then timed one at a time. The two YOLOs take
part if DEMITASSE_ZOO names a folder with darknet/yolov4.cfg and darknet/yolov4-tiny.cfg.
"""

import argparse
import gc
import multiprocessing
import os
import statistics
import sys
import tempfile
import traceback
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier

import torch
from torch import nn
from torch.fx.experimental.optimization import fuse

from compare_pytorch import ROOT, environment, measure, print_row
from pytorch_step import Step, capture, inference_step, prepare_pytorch, time_steps, training_step
from race_nets import NETS, RaceNet
from twin import training_prototxt

CLASSES = 20
WINDOWS = 5


@dataclass(frozen=True)
class Event:
    title: str
    inference_batch: int | None
    steps: int  # The steps in a window.

    def batch(self, net: RaceNet) -> int:
        return self.inference_batch or net.training_batch


TRAINING = Event("training", None, 8)
EVENTS = (TRAINING, Event("inference, batch 1", 1, 100), Event("inference, batch 64", 64, 10))


@dataclass(frozen=True)
class Score:
    milliseconds: float
    peak_bytes: int


Scores = dict[Event, Score]


@dataclass(frozen=True)
class Track:
    """What the processes share. Each races one net."""

    time_step: Path
    gpu: AbstractContextManager[object]  # Held while timing.
    tuning: AbstractContextManager[object]  # Held while PyTorch's cuDNN chooses its engines.
    everyone: Barrier


def report(net: RaceNet, runner: str, event: Event, score: Score) -> Score:
    figures = f"{score.milliseconds:#.3g} ms, {score.peak_bytes >> 20} MiB"
    print(f"{net.title}, {event.title}, {runner}: {figures}", file=sys.stderr, flush=True)
    return score


def run_ours(net: RaceNet, model: nn.Module, time_step: Path, scratch: Path) -> Scores:
    prototxt = scratch / "twin.prototxt"
    prototxt.write_text(training_prototxt(model, (net.training_batch, 3, net.side, net.side)))
    scores = {}
    for event in EVENTS:
        flags = {"model": prototxt, "side": net.side, "classes": CLASSES, "batch": event.batch(net)}
        flags |= {"steps": event.steps, "windows": WINDOWS, "inference": event != TRAINING}
        result = measure([str(time_step), *(f"--{name}={value}" for name, value in flags.items())], environment())
        if result is None:
            raise RuntimeError(f"time_step failed on {net.title}, in {event.title}")
        if result.parameters != sum(parameter.numel() for parameter in model.parameters()):
            raise RuntimeError(f"the twin of {net.title} has another number of parameters")
        scores[event] = report(net, "Demitasse", event, Score(result.median_ms, result.peak_bytes))
    return scores


def pytorch_step(net: RaceNet, model: nn.Module, event: Event) -> Step:
    batch = event.batch(net)
    model = model.to("cuda", memory_format=torch.channels_last)
    images = torch.randn(batch, 3, net.side, net.side, device="cuda").contiguous(memory_format=torch.channels_last)
    if event == TRAINING:
        return training_step(model, images, argparse.Namespace(mode="compile", precision="bf16", classes=CLASSES))
    return inference_step(model, images, argparse.Namespace(mode="graph", precision="bf16"))


def time_pytorch(step: Step, event: Event) -> Score:
    waits = event != TRAINING
    time_steps(step, 3, waits)
    gc.collect()
    torch.cuda.reset_peak_memory_stats()  # The autotuner's trial workspaces are not held against PyTorch.
    replay = capture(step)
    time_steps(replay, 10, waits)
    windows = [1000 * time_steps(replay, event.steps, waits) / event.steps for _ in range(WINDOWS)]
    return Score(statistics.median(windows), torch.cuda.max_memory_allocated())


def race(net: RaceNet, track: Track) -> tuple[Scores, Scores]:
    """Returns our scores and PyTorch's. Nothing is timed while any process tunes or compiles."""
    prepare_pytorch("bf16")
    model, folded, theirs = net.make(), fuse(net.make().eval()), {}
    track.everyone.wait()
    with track.tuning:
        for event in EVENTS[1:]:
            pytorch_step(net, folded, event)()
        torch.cuda.empty_cache()
    track.everyone.wait()
    with track.gpu, tempfile.TemporaryDirectory() as scratch:
        ours = run_ours(net, model, track.time_step, Path(scratch))
        for event in EVENTS[1:]:
            theirs[event] = report(net, "PyTorch", event, time_pytorch(pytorch_step(net, folded, event), event))
        del folded
        torch.cuda.empty_cache()
    track.everyone.wait()
    with track.tuning:
        step = pytorch_step(net, model, TRAINING)
        with torch.compiler.set_stance("force_eager"):
            step()
        torch.cuda.empty_cache()
    track.everyone.wait()
    step()
    torch.cuda.empty_cache()
    track.everyone.wait()
    with track.gpu:
        theirs[TRAINING] = report(net, "PyTorch", TRAINING, time_pytorch(step, TRAINING))
        torch.cuda.empty_cache()
    return ours, theirs


def race_or_stop_all(name: str, track: Track) -> tuple[Scores, Scores]:
    try:
        return race(NETS[name], track)
    except Exception:
        traceback.print_exc()  # The pool reports only one failure, which may be another's broken barrier.
        track.everyone.abort()
        raise


def print_table(event: Event, names: list[str], results: list[tuple[Scores, Scores]]) -> None:
    headings = (event.title, "Demitasse, ms", "PyTorch, ms", "speed-up", "peak MiB, ours", "PyTorch's")
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))
    ratios = []
    for name, (mine, peer) in zip(names, results, strict=True):
        pair = mine[event], peer[event]
        ratios.append(pair[1].milliseconds / pair[0].milliseconds)
        times = (f"{score.milliseconds:#.3g}" for score in pair)
        print_row(NETS[name].title, *times, f"{ratios[-1]:.2f}", *(str(score.peak_bytes >> 20) for score in pair))
    print_row("geometric mean (least)", "", "", f"{statistics.geometric_mean(ratios):.2f} ({min(ratios):.2f})", "", "")


def main() -> None:
    at_hand = [name for name, net in NETS.items() if not net.needs_zoo or "DEMITASSE_ZOO" in os.environ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=at_hand, default=at_hand, help="the nets to race")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Demitasse's build folder")
    parser.add_argument(
        "--tune_together",
        type=int,
        choices=range(1, 5),
        default=1,
        help="the nets for which PyTorch times engines at once; more ends sooner, but may mislead its choice",
    )
    args = parser.parse_args()
    time_step = args.build.resolve() / "benchmarks/time_step"
    if not time_step.is_file():
        sys.exit(f"error: {time_step} is missing; run make first")

    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(len(args.only)) as pool:
        everyone = manager.Barrier(len(args.only), timeout=1200)
        track = Track(time_step, manager.Lock(), manager.Semaphore(args.tune_together), everyone)
        results = pool.starmap(race_or_stop_all, [(name, track) for name in args.only], chunksize=1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    for event in EVENTS:
        print_table(event, args.only, results)


if __name__ == "__main__":
    main()
