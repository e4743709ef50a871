#!/usr/bin/env python3
"""Writes the prototxts in this folder that are too repetitive to write by hand."""

from collections.abc import Callable
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


class Net:
    """Builds the text of a prototxt. Each method that adds layers returns the name of their output blob."""

    def __init__(self, name: str, description: str) -> None:
        self.text = f'# {description}\n# Written by models/generate_nets.py: edit that instead.\nname: "{name}"\n'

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

    def image_input(self, batch: int) -> str:
        self.section("data")
        shapes = f"input_param {{ shape {{ dim: [{batch}, 3, 224, 224] }} shape {{ dim: {batch} }} }}"
        return self.layer("input", "Input", [], shapes, tops=["data", "label"])

    def conv(self, name: str, bottom: str, channels: int, kernel: int, stride: int = 1, *, fields: str = "") -> str:
        geometry = f"num_output: {channels} kernel_size: {kernel} stride: {stride} pad: {kernel // 2}"
        settings = f'convolution_param {{ {geometry} {fields}weight_filler {{ type: "msra" }} }}'
        return self.layer(name, "Convolution", [bottom], settings)

    def max_pool(self, name: str, bottom: str, kernel: int, stride: int, pad: int = 0) -> str:
        geometry = f"kernel_size: {kernel} stride: {stride}" + (f" pad: {pad}" if pad else "")
        return self.layer(name, "Pooling", [bottom], f"pooling_param {{ pool: MAX {geometry} }}")

    def global_pool(self, bottom: str) -> str:
        self.section("classifier")
        return self.layer("pool", "Pooling", [bottom], "pooling_param { pool: AVE global_pooling: true }")

    def dense(self, name: str, bottom: str, outputs: int) -> str:
        weights = 'weight_filler { type: "gaussian" std: 0.01 }'
        return self.layer(name, "InnerProduct", [bottom], f"inner_product_param {{ num_output: {outputs} {weights} }}")

    def dropout(self, blob: str, ratio: float) -> str:
        return self.layer(f"{blob}_drop", "Dropout", [blob], f"dropout_param {{ dropout_ratio: {ratio} }}", tops=[blob])

    def conv_norm(self, name: str, bottom: str, channels: int, kernel: int, stride: int = 1, *, groups: int = 1) -> str:
        """Adds a convolution, then BatchNorm and Scale in place. The convolution needs no bias, as Scale has one."""
        grouping = f"group: {groups} " if groups > 1 else ""
        self.conv(name, bottom, channels, kernel, stride, fields=f"{grouping}bias_term: false ")
        self.layer(f"{name}_bn", "BatchNorm", [name], "batch_norm_param { moving_average_fraction: 0.95 }", tops=[name])
        return self.layer(f"{name}_scale", "Scale", [name], "scale_param { bias_term: true }", tops=[name])

    def block(self, name: str, bottom: str, convs: list[tuple[int, int]], stride: int, project: bool) -> str:
        """Adds a residual block. Each convolution is given as (channels, kernel), and the first one has the stride."""
        self.section(name)
        shortcut = self.conv_norm(f"{name}_skip", bottom, convs[-1][0], 1, stride) if project else bottom
        branch = self.conv_norm(f"{name}_conv1", bottom, *convs[0], stride)
        for number, conv in enumerate(convs[1:], start=2):
            branch = self.conv_norm(f"{name}_conv{number}", self.relu(branch), *conv)
        return self.relu(self.layer(name, "Eltwise", [shortcut, branch]))

    def inception(self, name: str, bottom: str, widths: tuple[int, ...]) -> str:
        """`widths` are the channels of 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5 and the pooling's projection."""
        self.section(name)
        branches = [self.relu(self.conv(f"{name}_1x1", bottom, widths[0], 1))]
        for kernel, narrow, wide in ((3, *widths[1:3]), (5, *widths[3:5])):
            reduced = self.relu(self.conv(f"{name}_{kernel}x{kernel}_reduce", bottom, narrow, 1))
            branches.append(self.relu(self.conv(f"{name}_{kernel}x{kernel}", reduced, wide, kernel)))
        pooled = self.max_pool(f"{name}_pool", bottom, 3, 1, pad=1)
        branches.append(self.relu(self.conv(f"{name}_pool_proj", pooled, widths[5], 1)))
        return self.layer(name, "Concat", branches)

    def classifier(self, bottom: str, classes: int) -> None:
        self.layer("loss", "SoftmaxWithLoss", [self.dense("scores", bottom, classes), "label"])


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
    net.classifier(net.global_pool(blob), classes=10)
    net.layer("accuracy", "Accuracy", ["scores", "label"], "include { phase: TEST }")
    return net.text


def resnet50() -> str:
    net = Net(
        "ResNet-50", "ResNet-50 (He et al., 2015) with the paper's strides, in each stage's first 1x1 convolution."
    )
    net.image_input(batch=256)
    net.section("stem")
    blob = net.relu(net.conv_norm("stem", "data", 64, kernel=7, stride=2))
    blob = net.max_pool("stem_pool", blob, 3, 2)
    for stage, (width, letters) in enumerate(((64, "abc"), (128, "abcd"), (256, "abcdef"), (512, "abc")), start=2):
        for letter in letters:
            first = letter == "a"
            convs = [(width, 1), (width, 3), (4 * width, 1)]
            blob = net.block(f"res{stage}{letter}", blob, convs, 2 if first and stage > 2 else 1, project=first)
    net.classifier(net.global_pool(blob), classes=1000)
    return net.text


def vgg16() -> str:
    net = Net("VGG-16", "VGG-16 (Simonyan and Zisserman, 2014).")
    blob = net.image_input(batch=64)
    for stage, (channels, convs) in enumerate(((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)), start=1):
        net.section(f"stage {stage}")
        for number in range(1, convs + 1):
            blob = net.relu(net.conv(f"conv{stage}_{number}", blob, channels, 3))
        blob = net.max_pool(f"pool{stage}", blob, 2, 2)
    net.section("classifier")
    for name in ("fc6", "fc7"):
        blob = net.dropout(net.relu(net.dense(name, blob, 4096)), 0.5)
    net.classifier(blob, classes=1000)
    return net.text


def googlenet() -> str:
    net = Net("GoogLeNet", "GoogLeNet (Szegedy et al., 2014), without its auxiliary classifiers.")
    net.image_input(batch=128)
    net.section("stem")
    lrn = "lrn_param { local_size: 5 alpha: 0.0001 beta: 0.75 }"
    blob = net.relu(net.conv("conv1", "data", 64, 7, 2))
    blob = net.layer("norm1", "LRN", [net.max_pool("pool1", blob, 3, 2)], lrn)
    blob = net.relu(net.conv("conv2_reduce", blob, 64, 1))
    blob = net.layer("norm2", "LRN", [net.relu(net.conv("conv2", blob, 192, 3))], lrn)
    stages = {
        3: [(64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
        4: [
            (192, 96, 208, 16, 48, 64),
            (160, 112, 224, 24, 64, 64),
            (128, 128, 256, 24, 64, 64),
            (112, 144, 288, 32, 64, 64),
            (256, 160, 320, 32, 128, 128),
        ],
        5: [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
    }
    for stage, modules in stages.items():
        blob = net.max_pool(f"pool{stage - 1}", blob, 3, 2)
        for letter, widths in zip("abcde", modules, strict=False):
            blob = net.inception(f"inception{stage}{letter}", blob, widths)
    net.classifier(net.dropout(net.global_pool(blob), 0.4), classes=1000)
    return net.text


def mobilenet() -> str:
    net = Net("MobileNet", "MobileNet v1 (Howard et al., 2017).")
    net.image_input(batch=128)
    net.section("stem")
    inputs = 32
    blob = net.relu(net.conv_norm("stem", "data", inputs, kernel=3, stride=2))
    for number, outputs in enumerate((64, 128, 128, 256, 256, *[512] * 6, 1024, 1024), start=1):
        net.section(f"block {number}")
        stride = 2 if outputs > inputs and number > 1 else 1
        blob = net.relu(net.conv_norm(f"depthwise{number}", blob, inputs, 3, stride, groups=inputs))
        blob = net.relu(net.conv_norm(f"pointwise{number}", blob, outputs, 1))
        inputs = outputs
    net.classifier(net.global_pool(blob), classes=1000)
    return net.text


def ssd_body(net: Net, classes: int) -> list[str]:
    """Adds the layers from "data" of 240 x 320 to three feature maps, which have four priors in each cell.

    Returns the blobs of the offsets, the confidences and the priors.
    """
    net.section("stem")
    blob = net.relu(net.conv_norm("stem1", "data", 32, kernel=3, stride=2))
    blob = net.relu(net.conv_norm("stem2", blob, 32, kernel=3, stride=2))
    stages = {
        8: (64, "min_size: [16, 24] max_size: [24, 40]"),
        16: (96, "min_size: 42 max_size: 72 aspect_ratio: 1.5"),
        32: (128, "min_size: 80 max_size: 140 aspect_ratio: 1.5"),
    }
    parts: dict[str, list[str]] = {"offsets": [], "confidences": [], "priors": []}
    for step, (channels, sizes) in stages.items():
        blob = net.block(f"res{step}a", blob, [(channels, 3)] * 2, 2, project=True)
        blob = net.block(f"res{step}b", blob, [(channels, 3)] * 2, 1, project=False)
        net.section(f"the head for every {step} pixels")
        for part, outputs in (("offsets", 4), ("confidences", classes)):
            name = f"{part}{step}"
            geometry = f"num_output: {4 * outputs} kernel_size: 3 pad: 1"
            weights = 'weight_filler { type: "gaussian" std: 0.01 }'
            net.layer(name, "Convolution", [blob], f"convolution_param {{ {geometry} {weights} }}")
            net.layer(f"{name}_by_cell", "Permute", [name], "permute_param { order: [0, 2, 3, 1] }")
            parts[part].append(net.layer(f"{name}_flat", "Flatten", [f"{name}_by_cell"]))
        settings = f"prior_box_param {{ {sizes} step: {step} variance: [0.1, 0.1, 0.2, 0.2] }}"
        parts["priors"].append(net.layer(f"priors{step}", "PriorBox", [blob, "data"], settings))
    net.section("all heads together")
    return [
        net.layer(part, "Concat", tops, f"concat_param {{ axis: {2 if part == 'priors' else 1} }}")
        for part, tops in parts.items()
    ]


def ssd_output(net: Net, heads: list[str], classes: int, *rules: str) -> str:
    offsets, confidences, priors = heads
    shape = f"reshape_param {{ shape {{ dim: [0, -1, {classes}] }} }}"
    by_prior = net.layer("by_prior", "Reshape", [confidences], *rules, shape)
    scores = net.layer("scores", "Softmax", [by_prior], *rules, "softmax_param { axis: 2 }")
    settings = (
        "detection_output_param {",
        f"  num_classes: {classes} code_type: CENTER_SIZE confidence_threshold: 0.01 keep_top_k: 200",
        "  nms_param { nms_threshold: 0.45 top_k: 400 }",
        "}",
    )
    return net.layer("detections", "DetectionOutput", [offsets, scores, priors], *rules, *settings)


def small_ssd(classes: int = 4) -> str:
    net = Net("Small SSD", "An SSD (Liu et al., 2016) for the blood cells of BCCD, which learns from random weights.")
    net.section("data")
    resizing = "  mean_value: 127.5 scale: 0.015625 resize_param { height: 240 width: 320 }"
    augmentation = (
        "  mirror: true emit_constraint { emit_type: CENTER } expand_param { prob: 0.5 max_expand_ratio: 1.4 }",
        "  distort_param {",
        "    brightness_prob: 0.5 brightness_delta: 24 contrast_prob: 0.5 contrast_lower: 0.8 contrast_upper: 1.2",
        "    saturation_prob: 0.25 saturation_lower: 0.7 saturation_upper: 1.4 hue_prob: 0.25 hue_delta: 6",
        "  }",
    )
    sampling = (
        "annotated_data_param {",
        "  batch_sampler { max_sample: 1 }",
        "  batch_sampler { max_sample: 5 sampler { min_scale: 0.6 min_aspect_ratio: 0.8 max_aspect_ratio: 1.25 } }",
        "}",
    )
    for phase, split, batch, steps in (
        ("TRAIN", "trainval", 32, (*augmentation, "}", *sampling)),
        ("TEST", "test", 8, ("}",)),
    ):
        source = f'data_param {{ source: "data/bccd/{split}_lmdb" backend: LMDB batch_size: {batch} }}'
        settings = (f"include {{ phase: {phase} }}", source, "transform_param {", resizing, *steps)
        net.layer(f"{split}_data", "AnnotatedData", [], *settings, tops=["data", "boxes"])
    heads = ssd_body(net, classes)
    training, testing = "include { phase: TRAIN }", "include { phase: TEST }"
    loss = f"multibox_loss_param {{ num_classes: {classes} code_type: CENTER_SIZE }}"
    net.layer("loss", "MultiBoxLoss", [*heads, "boxes"], training, loss)
    detections = ssd_output(net, heads, classes, testing)
    evaluation = f"detection_evaluate_param {{ num_classes: {classes} overlap_threshold: 0.5 }}"
    net.layer("mAP", "DetectionEvaluate", [detections, "boxes"], testing, evaluation)
    return net.text


def small_ssd_deploy(classes: int = 4) -> str:
    net = Net("Small SSD", "The net of train_test.prototxt, for images in BGR as (pixel - 127.5) / 64.")
    net.layer("data", "Input", [], "input_param { shape { dim: [1, 3, 240, 320] } }")
    ssd_output(net, ssd_body(net, classes), classes)
    return net.text


NETS: dict[str, Callable[[], str]] = {
    "resnet14/train_test.prototxt": resnet14,
    "resnet50/train.prototxt": resnet50,
    "vgg16/train.prototxt": vgg16,
    "googlenet/train.prototxt": googlenet,
    "mobilenet/train.prototxt": mobilenet,
    "small_ssd/train_test.prototxt": small_ssd,
    "small_ssd/deploy.prototxt": small_ssd_deploy,
}

if __name__ == "__main__":
    for path, generate in NETS.items():
        (FOLDER / path).write_text(generate())
