"""Ten ordinary nets in PyTorch, none of them written for this project."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from torchvision import models

Section = dict[str, str]


def global_mean(x: torch.Tensor) -> torch.Tensor:
    return torch.flatten(functional.adaptive_avg_pool2d(x, 1), 1)


def read_sections(cfg: Path) -> list[Section]:
    """Returns the sections of a Darknet cfg that are layers."""
    sections: list[Section] = []
    for line in cfg.read_text().splitlines():
        text = line.partition("#")[0].strip()
        if text.startswith("["):
            sections.append({"type": text[1:-1]})
        elif text:
            key, _, value = text.partition("=")
            sections[-1][key.strip()] = value.strip()
    return sections[1:]


def darknet_module(section: Section, inputs: int) -> nn.Module:
    size, stride = int(section.get("size", 1)), int(section.get("stride", 1))
    match section["type"]:
        case "convolutional":
            outputs, normalizes = int(section["filters"]), section.get("batch_normalize") == "1"
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=not normalizes),
                nn.BatchNorm2d(outputs) if normalizes else nn.Identity(),
                {"leaky": nn.LeakyReLU(0.1), "mish": nn.Mish(), "linear": nn.Identity()}[section["activation"]],
            )
        case "maxpool":
            return nn.MaxPool2d(size, stride, (size - 1) // 2)
        case "upsample":
            return nn.Upsample(scale_factor=stride)
    return nn.Identity()


class Yolo(nn.Module):
    """A cfg of the zoo. So that it can train as a classifier, its heads are averaged over their maps and added."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.sections = read_sections(Path(os.environ["DEMITASSE_ZOO"]) / "darknet" / f"{name}.cfg")
        self.parts = nn.ModuleList()
        widths: list[int] = []
        for index, section in enumerate(self.sections):
            width = widths[-1] if widths else 3
            self.parts.append(darknet_module(section, width))
            if section["type"] == "route":
                width = sum(widths[source] for source in self.sources(index)) // int(section.get("groups", 1))
            widths.append(int(section.get("filters", width)))

    def sources(self, index: int) -> list[int]:
        return [int(source) % index for source in self.sections[index]["layers"].split(",")]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        values: list[torch.Tensor] = []
        total = None
        for index, (section, part) in enumerate(zip(self.sections, self.parts, strict=True)):
            if section["type"] == "route":
                parts = [values[source] for source in self.sources(index)]
                x = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
                if "groups" in section:
                    x = x.chunk(int(section["groups"]), 1)[int(section["group_id"])]
            elif section["type"] == "shortcut":
                x = x + values[int(section["from"])]
            elif section["type"] == "yolo":
                total = global_mean(x) if total is None else total + global_mean(x)
            else:
                x = part(x)
            values.append(x)
        return total


def two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


class UNet(nn.Module):
    """A U-Net of four levels, whose scores are averaged over the image."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(two_convolutions(*widths) for widths in ((3, 64), (64, 128), (128, 256), (256, 512)))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in (256, 128, 64))
        self.up = nn.ModuleList(two_convolutions(2 * width, width) for width in (256, 128, 64))
        self.pool = nn.MaxPool2d(2)
        self.score = nn.Conv2d(64, 21, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for down in self.down:
            x = down(self.pool(x) if skips else x)
            skips.append(x)
        for grow, up, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = up(torch.cat([skip, grow(x)], 1))
        return global_mean(self.score(x))


def resnet50() -> nn.Module:
    """Returns torchvision's ResNet-50 with the paper's strides, which are those of Caffe's."""
    net = models.resnet50()
    for stage in (net.layer2, net.layer3, net.layer4):
        stage[0].conv1.stride, stage[0].conv2.stride = (2, 2), (1, 1)
    return net


@dataclass(frozen=True)
class RaceNet:
    title: str
    make: Callable[[], nn.Module]
    side: int
    training_batch: int
    needs_zoo: bool = False


NETS = {
    "resnet50": RaceNet("ResNet-50", resnet50, 224, 256),
    "resnext50": RaceNet("ResNeXt-50", models.resnext50_32x4d, 224, 128),
    "densenet121": RaceNet("DenseNet-121", models.densenet121, 224, 64),
    "mobilenet_v2": RaceNet("MobileNet v2", models.mobilenet_v2, 224, 128),
    "efficientnet_b0": RaceNet("EfficientNet-B0", lambda: models.efficientnet_b0(stochastic_depth_prob=0), 224, 128),
    "shufflenet_v2": RaceNet("ShuffleNet v2", models.shufflenet_v2_x1_0, 224, 128),
    "squeezenet": RaceNet("SqueezeNet 1.1", models.squeezenet1_1, 224, 128),
    "unet": RaceNet("U-Net", UNet, 256, 16),
    "yolov4": RaceNet("YOLOv4", lambda: Yolo("yolov4"), 416, 16, needs_zoo=True),
    "yolov4_tiny": RaceNet("yolov4-tiny", lambda: Yolo("yolov4-tiny"), 416, 64, needs_zoo=True),
}
