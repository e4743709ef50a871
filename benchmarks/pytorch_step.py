#!/usr/bin/env python3
"""Times a step of training or inference in PyTorch, and prints one line of JSON as time_step does.

PyTorch gets its best settings: channels-last, autotuned cuDNN, autocast and the fused SGD kernel, or for inference,
weights that are already in the precision of the arithmetic. The mode "defaults" leaves layout, cuDNN and precision as
PyTorch comes, which is with tf32 in convolutions.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

from pytorch_nets import NETS

Step = Callable[[], torch.Tensor]


def prepare_pytorch(precision: str) -> None:
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"


def training_step(model: nn.Module, images: torch.Tensor, args: argparse.Namespace) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0001, momentum=0.9, weight_decay=0.0001, fused=True)
    labels = torch.randint(args.classes, (len(images),), device="cuda")
    forward = torch.compile(model) if args.mode == "compile" else model

    def step() -> torch.Tensor:
        optimizer.zero_grad(set_to_none=True)
        # A CUDA graph cannot hold autocast's cache, which saves nothing when each weight is used once.
        with torch.autocast("cuda", torch.bfloat16, enabled=args.precision == "bf16", cache_enabled=False):
            loss = nn.functional.cross_entropy(forward(images), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def inference_step(model: nn.Module, images: torch.Tensor, args: argparse.Namespace) -> Step:
    dtype = torch.bfloat16 if args.precision == "bf16" else torch.float32
    model = model.eval().requires_grad_(False).to(dtype)
    images = images.to(dtype)
    forward = torch.compile(model) if args.mode == "compile" else model
    return lambda: forward(images)


def capture(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        loss = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def time_steps(step: Step, steps: int, wait_for_each: bool) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
        if wait_for_each:
            torch.cuda.synchronize()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--net", choices=NETS, default="resnet50")
    parser.add_argument("--mode", choices=["defaults", "eager", "graph", "compile"], default="eager")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="bf16")
    parser.add_argument("--inference", action="store_true")
    sizes = {"batch": 256, "channels": 3, "side": 224, "classes": 1000, "warm_up": 10, "windows": 5, "steps": 20}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    if not torch.cuda.is_available():
        sys.exit(f"error: PyTorch {torch.__version__} finds no GPU")

    start = time.perf_counter()
    layout = torch.contiguous_format if args.mode == "defaults" else torch.channels_last
    if args.mode != "defaults":
        prepare_pytorch(args.precision)
    model = NETS[args.net]().to("cuda", memory_format=layout)
    images = torch.randn(args.batch, args.channels, args.side, args.side, device="cuda")
    images = images.contiguous(memory_format=layout)
    step = (inference_step if args.inference else training_step)(model, images, args)
    time_steps(step, 1, args.inference)
    first_step = time.perf_counter() - start
    time_steps(step, args.warm_up, args.inference)
    torch.cuda.reset_peak_memory_stats()  # The autotuner's trial workspaces are not held against PyTorch.
    if args.mode in ("graph", "compile"):
        step = capture(step)
        time_steps(step, args.warm_up, args.inference)
    warm = time.perf_counter() - start

    versions = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    result = {
        "step_ms": [1000 * time_steps(step, args.steps, args.inference) / args.steps for _ in range(args.windows)],
        "first_step_s": first_step,
        "warm_s": warm,
        "peak_bytes": torch.cuda.max_memory_allocated(),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "setting": f"{torch.cuda.get_device_name()}, {versions}",
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
