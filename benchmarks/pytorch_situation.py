#!/usr/bin/env python3
"""Times PyTorch on a folder that situation_problem.py has written. Prints a line of JSON for each mode.

The loss has no loop over the roles. It sorts them into a few groups of similar size, and pads each group to one tensor.
"""

import argparse
import json
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pytorch_step import Step, capture, time_steps
from situation_problem import HIDDEN, REFERENCES, SIDE, SLOTS, VGG16, Sizes

GROUPS = 6


class FrameLoss(nn.Module):
    """Computes MILFrameLoss for one box per image, and decodes the best frame of each verb."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        values = torch.tensor([size for verb in sizes for size in verb])
        starts = values.cumsum(0) - values
        order = values.argsort()
        group_of = (values[order].cumsum(0) - 1) * GROUPS // values.sum()
        groups = order.split([count for count in group_of.bincount().tolist() if count > 0])
        self.shapes = [(len(group), int(values[group].max())) for group in groups]
        columns, padding = [], []
        for group, (_, width) in zip(groups, self.shapes, strict=True):
            value = torch.arange(width)
            columns.append((starts[group, None] + value % values[group, None]).flatten())
            padding.append(torch.where(value < values[group, None], 0.0, -torch.inf).flatten())
        self.columns = nn.Buffer(torch.cat(columns))
        self.padding = nn.Buffer(torch.cat(padding))

        firsts = torch.tensor([0, *accumulate(map(len, sizes))])
        roles = firsts[:-1, None] + torch.arange(SLOTS - 1)  # The shape is verbs x slots.
        self.present = nn.Buffer(roles < firsts[1:, None])
        roles = roles.clamp(max=len(values) - 1)
        self.ranks = nn.Buffer(order.argsort()[roles].flatten())
        self.starts = nn.Buffer(starts[roles])

    def by_verb(self, groups: list[torch.Tensor], absent: int) -> torch.Tensor:
        found = torch.cat(groups, 1).index_select(1, self.ranks).unflatten(1, self.present.shape)
        return torch.where(self.present, found, absent)

    def forward(self, roles: torch.Tensor, verbs: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        padded = roles.index_select(1, self.columns) + self.padding
        parts = padded.split([count * width for count, width in self.shapes], 1)
        groups = [part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=True)]
        log_sums = self.by_verb([group.logsumexp(2) for group in groups], 0)
        log_q = (verbs + log_sums.sum(2)).log_softmax(1)

        verb, value = labels[..., 0], labels[..., 1:]
        chosen = roles.gather(1, (self.starts[verb] + value.clamp(min=0)).flatten(1)).view_as(value)
        log_s = chosen - log_sums.gather(1, verb[..., None].expand_as(value))
        log_p = log_q.gather(1, verb) + torch.where(value >= 0, log_s, 0).sum(2)
        largest = log_p.detach().amax(1)
        scaled, missed = (log_p - largest[:, None]).exp().unbind(1), (-log_p.expm1()).unbind(1)
        either = scaled[-1]
        for reference in reversed(range(REFERENCES - 1)):
            either = scaled[reference] + missed[reference] * either
        loss = -(largest + either.log()).sum()

        with torch.no_grad():
            best = [group.max(2) for group in groups]
            scores = log_q + (self.by_verb([found.values for found in best], 0) - log_sums).sum(2)
            frames = self.by_verb([found.indices for found in best], -1)
        return loss, frames, scores


class SituationNet(nn.Module):
    """The published VGG-16 model. Every box is the whole image, so plain pooling can replace ROI pooling."""

    def __init__(self, sizes: Sizes, precision: str) -> None:
        super().__init__()
        layers, channels = [], 3
        for width, convolutions in VGG16:
            for _ in range(convolutions):
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        layers.append(nn.Flatten())
        for inputs in (channels * 7 * 7, HIDDEN):
            layers += [nn.Linear(inputs, HIDDEN), nn.ReLU(inplace=True), nn.Dropout()]
        self.trunk = nn.Sequential(*layers)
        self.roles, self.verbs = nn.Linear(HIDDEN, sum(map(sum, sizes))), nn.Linear(HIDDEN, len(sizes))
        for parameter in (*self.roles.parameters(), *self.verbs.parameters()):
            nn.init.zeros_(parameter)
        self.loss = FrameLoss(sizes)
        self.uses_bf16 = precision == "bf16"

    def forward(self, images: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.uses_bf16, cache_enabled=False):
            hidden = self.trunk(images)
            roles, verbs = self.roles(hidden), self.verbs(hidden)
        outputs: tuple[torch.Tensor, ...] = self.loss(roles.float(), verbs.float(), labels)
        return outputs


def make_step(folder: Path, part: str, compiled: bool, precision: str, device: str = "cuda") -> Step:
    def load(name: str, *shape: int) -> torch.Tensor:
        return torch.from_numpy(np.fromfile(folder / f"{name}.f32", np.float32)).view(shape).to(device)

    sizes = json.loads((folder / "sizes.json").read_text())
    labels = load("label", -1, REFERENCES, SLOTS).long()
    if part == "head":
        model, optimizer = FrameLoss(sizes).to(device), None
        inputs = leaves = [load(name, len(labels), -1).requires_grad_() for name in ("roles", "verbs")]
    else:
        model = SituationNet(sizes, precision).to(device, memory_format=torch.channels_last)
        inputs = [load("data", -1, 3, SIDE, SIDE).contiguous(memory_format=torch.channels_last)]
        leaves = list(model.parameters())
        optimizer = torch.optim.SGD(leaves, lr=1e-6, momentum=0.9, fused=True)
    forward = torch.compile(model) if compiled else model

    def step() -> torch.Tensor:
        for leaf in leaves:
            leaf.grad = None
        loss, _, _ = forward(*inputs, labels)
        loss.backward()
        if optimizer is not None:
            optimizer.step()
        return loss.detach()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("modes", nargs="+", choices=["eager", "graph", "compile"])
    parser.add_argument("--part", choices=["head", "net"], default="head")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="bf16")
    args = parser.parse_args()
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = args.precision != "fp32"
    for mode in args.modes:
        step = make_step(args.folder, args.part, mode == "compile", args.precision)
        loss = step().item()
        time_steps(step, 3, False)
        if mode != "eager":
            step = capture(step)
        times = [1000 * time_steps(step, args.steps, False) / args.steps for _ in range(6)]
        print(json.dumps({"mode": mode, "step_ms": times[1:], "loss": loss}), flush=True)


if __name__ == "__main__":
    main()
