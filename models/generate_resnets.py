#!/usr/bin/env python3
"""Writes the prototxts of the residual nets (He et al., 2015) in this folder."""

from collections.abc import Callable
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


class Net:
    """A prototxt in the making. The methods that add layers return the name of their result."""

    def __init__(self, name: str, description: str) -> None:
        self.text = f'# {description}\n# Written by models/generate_resnets.py: edit that instead.\nname: "{name}"\n'

    def section(self, title: str) -> None:
        self.text += f"\n# {title}\n"

    def layer(self, name: str, kind: str, bottoms: list[str], *settings: str, tops: list[str] | None = None) -> str:
        tops = tops or [name]
        blobs = [f'bottom: "{blob}"' for blob in bottoms] + [f'top: "{blob}"' for blob in tops]
        lines = [" ".join([f'name: "{name}" type: "{kind}"', *blobs]), *settings]
        self.text += "layer {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
        return tops[0]

    def relu(self, blob: str) -> str:
        return self.layer(f"{blob}_relu", "ReLU", [blob], tops=[blob])

    def conv_norm(self, name: str, bottom: str, channels: int, kernel: int, stride: int = 1) -> str:
        """A convolution, then BatchNorm and Scale in place. The latter's bias makes the convolution's redundant."""
        geometry = f"num_output: {channels} kernel_size: {kernel} stride: {stride} pad: {kernel // 2}"
        weights = 'bias_term: false weight_filler { type: "msra" }'
        self.layer(name, "Convolution", [bottom], f"convolution_param {{ {geometry} {weights} }}")
        self.layer(f"{name}_bn", "BatchNorm", [name], "batch_norm_param { moving_average_fraction: 0.95 }", tops=[name])
        return self.layer(f"{name}_scale", "Scale", [name], "scale_param { bias_term: true }", tops=[name])

    def block(self, name: str, bottom: str, convs: list[tuple[int, int]], stride: int, project: bool) -> str:
        """Adds convolutions, each given as (channels, kernel), to a shortcut. The first one takes the stride."""
        self.section(name)
        shortcut = self.conv_norm(f"{name}_skip", bottom, convs[-1][0], 1, stride) if project else bottom
        branch = self.conv_norm(f"{name}_conv1", bottom, *convs[0], stride)
        for number, conv in enumerate(convs[1:], start=2):
            branch = self.conv_norm(f"{name}_conv{number}", self.relu(branch), *conv)
        return self.relu(self.layer(name, "Eltwise", [shortcut, branch]))

    def classifier(self, bottom: str, classes: int) -> None:
        self.section("classifier")
        self.layer("pool", "Pooling", [bottom], "pooling_param { pool: AVE global_pooling: true }")
        weights = 'weight_filler { type: "gaussian" std: 0.01 }'
        self.layer("scores", "InnerProduct", ["pool"], f"inner_product_param {{ num_output: {classes} {weights} }}")
        self.layer("loss", "SoftmaxWithLoss", ["scores", "label"])


def resnet14() -> str:
    net = Net("ResNet-14", "A small residual net for Fashion-MNIST: three stages of two blocks.")
    net.section("data")
    for split, batches in (("train", "batch_size: 128 shuffle: true"), ("test", "batch_size: 250")):
        rule = f"include {{ phase: {split.upper()} }}"
        source = f'hdf5_data_param {{ source: "data/fashion_mnist/{split}.txt" {batches} }}'
        net.layer(f"{split}_data", "HDF5Data", [], rule, source, tops=["data", "label"])
    net.section("stem")
    blob = net.relu(net.conv_norm("stem", "data", 32, kernel=3))
    for stage, channels in enumerate((32, 64, 128), start=1):
        for letter in "ab":
            halve = letter == "a" and stage > 1
            blob = net.block(f"res{stage}{letter}", blob, [(channels, 3)] * 2, 2 if halve else 1, project=halve)
    net.classifier(blob, classes=10)
    net.layer("accuracy", "Accuracy", ["scores", "label"], "include { phase: TEST }")
    return net.text


def resnet50() -> str:
    net = Net("ResNet-50", "ResNet-50 with the paper's strides: a stage halves the image in its first 1x1 convolution.")
    net.section("data")
    shapes = "input_param { shape { dim: [256, 3, 224, 224] } shape { dim: 256 } }"
    net.layer("input", "Input", [], shapes, tops=["data", "label"])
    net.section("stem")
    blob = net.relu(net.conv_norm("stem", "data", 64, kernel=7, stride=2))
    blob = net.layer("stem_pool", "Pooling", [blob], "pooling_param { pool: MAX kernel_size: 3 stride: 2 }")
    for stage, (width, letters) in enumerate(((64, "abc"), (128, "abcd"), (256, "abcdef"), (512, "abc")), start=2):
        for letter in letters:
            first = letter == "a"
            convs = [(width, 1), (width, 3), (4 * width, 1)]
            blob = net.block(f"res{stage}{letter}", blob, convs, 2 if first and stage > 2 else 1, project=first)
    net.classifier(blob, classes=1000)
    return net.text


NETS: dict[str, Callable[[], str]] = {"resnet14/train_test.prototxt": resnet14, "resnet50/train.prototxt": resnet50}

if __name__ == "__main__":
    for path, generate in NETS.items():
        (FOLDER / path).write_text(generate())
