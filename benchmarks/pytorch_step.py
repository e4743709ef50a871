#!/usr/bin/env python3
"""Times PyTorch's training step on the net of models/resnet50, and prints one line of JSON as train_step does.

PyTorch gets its best settings: channels-last, autotuned cuDNN, autocast and the fused SGD kernel.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

Step = Callable[[], torch.Tensor]


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=0.05))


class Bottleneck(nn.Module):
    """The stride is in the first 1x1 convolution, as in the paper; torchvision has it in the 3x3."""

    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.shortcut = nn.Identity() if inputs == 4 * width else conv_norm(inputs, 4 * width, 1, stride)
        self.branch = nn.Sequential(
            conv_norm(inputs, width, 1, stride),
            nn.ReLU(inplace=True),
            conv_norm(width, width, 3),
            nn.ReLU(inplace=True),
            conv_norm(width, 4 * width, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Sequential:
    layers = [conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, ceil_mode=True)]
    channels = 64
    for width, blocks, stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, stride if block == 0 else 1))
            channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def make_step(batch: int, precision: str, compiled: bool, device: str) -> Step:
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    model = resnet50().to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9, weight_decay=0.0001, fused=True)
    images = torch.randn(batch, 3, 224, 224, device=device).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(1000, (batch,), device=device)
    forward = torch.compile(model) if compiled else model

    def step() -> torch.Tensor:
        optimizer.zero_grad(set_to_none=True)
        # A CUDA graph cannot hold autocast's cache, which saves nothing when each weight is used once.
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16", cache_enabled=False):
            loss = nn.functional.cross_entropy(forward(images), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def capture(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        loss = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def time_steps(step: Step, steps: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=["eager", "graph", "compile"], default="eager")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="bf16")
    for flag, default in (("--batch", 256), ("--warm_up", 10), ("--windows", 5), ("--steps", 20)):
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"error: PyTorch {torch.__version__} finds no GPU")

    start = time.perf_counter()
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    step = make_step(args.batch, args.precision, args.mode == "compile", "cuda")
    time_steps(step, 1)
    first_step = time.perf_counter() - start
    time_steps(step, args.warm_up)
    torch.cuda.reset_peak_memory_stats()  # The autotuner's trial workspaces are not held against PyTorch.
    if args.mode != "eager":
        step = capture(step)
        time_steps(step, args.warm_up)

    versions = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    result = {
        "step_ms": [1000 * time_steps(step, args.steps) / args.steps for _ in range(args.windows)],
        "first_step_s": first_step,
        "peak_bytes": torch.cuda.max_memory_allocated(),
        "loss": step().item(),
        "setting": f"{torch.cuda.get_device_name()}, {versions}",
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
