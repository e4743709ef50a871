"""The nets of models/, layer for layer, in PyTorch."""

from collections.abc import Callable

import torch
from torch import nn


def conv_relu(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.ReLU(inplace=True))


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=0.05))


class Bottleneck(nn.Module):
    """A block of ResNet-50. Its first 1x1 convolution has the stride, as in the paper but unlike torchvision."""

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


def vgg16() -> nn.Sequential:
    layers: list[nn.Module] = []
    inputs = 3
    for channels, convs in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        layers += [conv_relu(channels if i > 0 else inputs, channels, 3) for i in range(convs)]
        layers.append(nn.MaxPool2d(2))
        inputs = channels
    layers.append(nn.Flatten())
    for width in (512 * 7 * 7, 4096):
        layers += [nn.Linear(width, 4096), nn.ReLU(inplace=True), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(4096, 1000))


class Inception(nn.Module):
    def __init__(self, inputs: int, *widths: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                conv_relu(inputs, widths[0], 1),
                nn.Sequential(conv_relu(inputs, widths[1], 1), conv_relu(widths[1], widths[2], 3)),
                nn.Sequential(conv_relu(inputs, widths[3], 1), conv_relu(widths[3], widths[4], 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, padding=1), conv_relu(inputs, widths[5], 1)),
            ]
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)


def googlenet() -> nn.Sequential:
    pool = nn.MaxPool2d(3, 2, ceil_mode=True)
    return nn.Sequential(
        *(conv_relu(3, 64, 7, 2), pool, nn.LocalResponseNorm(5)),
        *(conv_relu(64, 64, 1), conv_relu(64, 192, 3), nn.LocalResponseNorm(5), pool),
        Inception(192, 64, 96, 128, 16, 32, 32),
        Inception(256, 128, 128, 192, 32, 96, 64),
        pool,
        Inception(480, 192, 96, 208, 16, 48, 64),
        Inception(512, 160, 112, 224, 24, 64, 64),
        Inception(512, 128, 128, 256, 24, 64, 64),
        Inception(512, 112, 144, 288, 32, 64, 64),
        Inception(528, 256, 160, 320, 32, 128, 128),
        pool,
        Inception(832, 256, 160, 320, 32, 128, 128),
        Inception(832, 384, 192, 384, 48, 128, 128),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.4), nn.Linear(1024, 1000)),
    )


def mobilenet() -> nn.Sequential:
    inputs = 32
    layers = [conv_norm(3, inputs, 3, 2), nn.ReLU(inplace=True)]
    for number, outputs in enumerate((64, 128, 128, 256, 256, *[512] * 6, 1024, 1024)):
        stride = 2 if outputs > inputs and number > 0 else 1
        layers += [conv_norm(inputs, inputs, 3, stride, groups=inputs), nn.ReLU(inplace=True)]
        layers += [conv_norm(inputs, outputs, 1), nn.ReLU(inplace=True)]
        inputs = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000))


def lenet() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Conv2d(16, 48, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Flatten(), nn.Linear(48 * 4 * 4, 256), nn.ReLU(inplace=True), nn.Linear(256, 10)),
    )


NETS: dict[str, Callable[[], nn.Sequential]] = {
    net.__name__: net for net in (resnet50, vgg16, googlenet, mobilenet, lenet)
}
