#!/usr/bin/env python3
"""Fine-tunes timm's ResNet-18 on 200 Fashion-MNIST images of each class, with `caffe finetune` and in PyTorch.

PyTorch gets the recipe and the lists of images that `caffe finetune` has written. A time runs from starting the process
to its end. Each accuracy is that of the best epoch's weights on the data set's own test images, which neither has seen.
"""

import argparse
import gzip
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

BASE, EPOCHS, BATCH, SIDE = "timm/resnet18.a1_in1k", 10, 32, 96


def write_images(data: Path, part: str, each: int, folder: Path) -> None:
    images = np.frombuffer(gzip.decompress((data / f"{part}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress((data / f"{part}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    for label in range(10):
        (folder / str(label)).mkdir(parents=True)
        for index in np.flatnonzero(labels == label)[:each]:
            Image.fromarray(images.reshape(-1, 28, 28)[index]).save(folder / str(label) / f"{index}.png")


class Listed:
    def __init__(self, lines: list[str], transform: Callable[[Image.Image], Any]) -> None:
        self.examples, self.transform = [line.rsplit(" ", 1) for line in lines], transform

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        file, label = self.examples[index]
        return self.transform(Image.open(file).convert("RGB")), int(label)


def torch_loaders(scratch: Path, gpu: bool) -> list[Any]:
    """Returns those for training, validation and the test."""
    from torch.utils.data import DataLoader
    from torchvision import transforms as t

    last = [t.ToTensor(), t.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    random = [t.RandomResizedCrop(SIDE, (0.6, 1)), t.RandomHorizontalFlip(), t.ColorJitter(0.2, 0.2, 0.2)]
    fixed = [t.Resize(int(SIDE / 0.95), t.InterpolationMode.BICUBIC), t.CenterCrop(SIDE)]
    lists = [(scratch / f"tuned/{name}_images.txt").read_text().splitlines() for name in ("training", "validation")]
    lists.append([f"{file} {file.parent.name}" for file in scratch.glob("test/*/*")])
    workers = len(os.sched_getaffinity(0)) // (2 if gpu else 4)
    return [
        DataLoader(
            Listed(lines, t.Compose((fixed if index else random) + last)),
            BATCH,
            shuffle=index == 0,
            num_workers=workers,
            persistent_workers=workers > 0,
        )
        for index, lines in enumerate(lists)
    ]


def run_torch(scratch: Path, gpu: bool, job: str) -> None:
    """Trains and saves the best weights, or prints their accuracy."""
    import torch
    import torchvision
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    torch.manual_seed(1)
    device, net = "cuda" if gpu else "cpu", torchvision.models.resnet18()
    net.load_state_dict(load_file(hf_hub_download(BASE, "model.safetensors")))
    net.fc = torch.nn.Linear(512, 10)
    torch.nn.init.normal_(net.fc.weight, std=0.001)
    torch.nn.init.zeros_(net.fc.bias)
    net.to(device, memory_format=torch.channels_last)
    training, validation, test = torch_loaders(scratch, gpu)

    def scores(images: Any) -> Any:  # noqa: ANN401
        with torch.autocast(device, torch.bfloat16, enabled=gpu):
            return net(images.to(device, memory_format=torch.channels_last)).float()

    def accuracy(loader: Any) -> float:  # noqa: ANN401
        net.eval()
        with torch.no_grad():
            return sum(int((scores(x).argmax(1).cpu() == y).sum()) for x, y in loader) / len(loader.dataset)

    if job == "test":
        net.load_state_dict(torch.load(scratch / "best.pt"))
        print(accuracy(test))
        return
    groups = [
        {"params": [value], "lr": 1e-2 if name.startswith("fc") else 1e-3, "weight_decay": 0.05 * (value.ndim > 1)}
        for name, value in net.named_parameters()
    ]
    merged: dict[tuple[float, float], dict[str, Any]] = {}
    for group in groups:
        merged.setdefault((group["lr"], group["weight_decay"]), group | {"params": []})["params"] += group["params"]
    optimizer, steps, best = torch.optim.AdamW(list(merged.values()), fused=True), EPOCHS * len(training), 0.0
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (steps // 10), 1) * (1 + math.cos(math.pi * step / steps)) / 2
    )
    for _ in range(EPOCHS):
        net.train()
        for images, labels in training:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scores(images), labels.to(device)).backward()
            optimizer.step()
            schedule.step()
        if (latest := accuracy(validation)) > best:
            best = latest
            torch.save(net.state_dict(), scratch / "best.pt")


def timed(*arguments: object) -> tuple[float, str]:
    start = time.monotonic()
    printed = subprocess.check_output([sys.executable, *map(str, arguments)], text=True)
    return time.monotonic() - start, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist", help="the IDX files' folder")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--torch", choices=["train", "test"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.torch:
        return run_torch(args.data, args.gpu, args.torch)
    with tempfile.TemporaryDirectory() as name:
        scratch, device = Path(name), "--gpu=0" if args.gpu else "--cpu"
        write_images(args.data, "train", 200, scratch / "images")
        write_images(args.data, "t10k", 1000, scratch / "test")
        seconds, _ = timed("-m", "caffe", "finetune", scratch / "images", "--output", scratch / "tuned", device)
        _, printed = timed("-m", "caffe", "classify", "--model", scratch / "tuned", "--top=1", device, scratch / "test")
        hits = [Path(row["file"]).parent.name == row["class"] for row in map(json.loads, printed.splitlines())]
        print(
            f"| | seconds | accuracy |\n| --- | --- | --- |\n| ours | {seconds:.1f} | {np.mean(hits):.4f} |", flush=True
        )
        peer = [__file__, "--data", scratch, *["--gpu"] * args.gpu, "--torch"]
        seconds, _ = timed(*peer, "train")
        print(f"| PyTorch | {seconds:.1f} | {float(timed(*peer, 'test')[1]):.4f} |")
    return None


if __name__ == "__main__":
    main()
