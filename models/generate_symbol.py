#!/usr/bin/env python3
"""Writes small_ssd/train-symbol.json, which is that folder's SSD as an MXNet training symbol."""

import json
from pathlib import Path

FILE = Path(__file__).resolve().parent / "small_ssd/train-symbol.json"

Output = tuple[int, int]  # A node, and one of its outputs.


class Symbol:
    """Builds the text of a -symbol.json. Each method that adds nodes returns the first output of the last one."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, object]] = []

    def op(self, op: str, name: str, *inputs: Output, **options: object) -> Output:
        attrs = {key: str(value) for key, value in options.items()}
        self.nodes.append({"op": op, "name": name, "attrs": attrs, "inputs": [[*link, 0] for link in inputs]})
        return len(self.nodes) - 1, 0

    def variable(self, name: str) -> Output:
        return self.op("null", name)

    def learned(self, op: str, name: str, x: Output, roles: str, **options: object) -> Output:
        return self.op(op, name, x, *(self.variable(f"{name}_{role}") for role in roles.split()), **options)

    def conv(self, name: str, x: Output, channels: int, kernel: int, stride: int = 1, bias: bool = False) -> Output:
        geometry = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "pad": (kernel // 2,) * 2}
        roles = "weight bias" if bias else "weight"
        return self.learned("Convolution", name, x, roles, num_filter=channels, no_bias=not bias, **geometry)

    def conv_norm(self, name: str, x: Output, channels: int, kernel: int, stride: int = 1) -> Output:
        y = self.conv(name, x, channels, kernel, stride)
        return self.learned("BatchNorm", f"{name}_bn", y, "gamma beta moving_mean moving_var", fix_gamma=False)

    def relu(self, name: str, x: Output) -> Output:
        return self.op("Activation", f"{name}_relu", x, act_type="relu")

    def block(self, name: str, x: Output, channels: int, stride: int) -> Output:
        skip = self.conv_norm(f"{name}_skip", x, channels, 1, stride) if stride > 1 else x
        y = self.relu(f"{name}_conv1", self.conv_norm(f"{name}_conv1", x, channels, 3, stride))
        return self.relu(name, self.op("elemwise_add", name, skip, self.conv_norm(f"{name}_conv2", y, channels, 3)))

    def text(self, *heads: Output) -> str:
        variables = [index for index, node in enumerate(self.nodes) if node["op"] == "null"]
        rest = {
            "arg_nodes": variables,
            "heads": [[*head, 0] for head in heads],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        nodes = ",\n".join(map(json.dumps, self.nodes))
        return f'{{"nodes": [\n{nodes}\n],\n{json.dumps(rest)[1:]}\n'


def predictions(net: Symbol, classes: int) -> tuple[Output, Output, Output]:
    """Returns the offsets, the scores and the anchors, for images of 240 x 320."""
    x = net.variable("data")
    for name in ("stem1", "stem2"):
        x = net.relu(name, net.conv_norm(name, x, 32, 3, 2))
    stages = {
        8: (64, (0.067, 0.082, 0.1, 0.13), (1,)),
        16: (96, (0.175, 0.23), (1, 1.5, 0.667)),
        32: (128, (0.333, 0.44), (1, 1.5, 0.667)),
    }
    parts: dict[str, list[Output]] = {"offsets": [], "scores": [], "anchors": []}
    for step, (channels, sizes, ratios) in stages.items():
        x = net.block(f"res{step}b", net.block(f"res{step}a", x, channels, 2), channels, 1)
        for part, outputs in (("offsets", 4), ("scores", classes + 1)):
            name = f"{part}{step}"
            by_cell = net.op(
                "transpose", f"{name}_by_cell", net.conv(name, x, 4 * outputs, 3, bias=True), axes=(0, 2, 3, 1)
            )
            parts[part].append(net.op("Flatten", f"{name}_flat", by_cell))
        parts["anchors"].append(net.op("_contrib_MultiBoxPrior", f"anchors{step}", x, sizes=sizes, ratios=ratios))
    offsets, scores, anchors = (net.op("Concat", part, *each, num_args=len(each)) for part, each in parts.items())
    by_anchor = net.op("Reshape", "by_anchor", scores, shape=(0, -1, classes + 1))
    return offsets, net.op("transpose", "by_class", by_anchor, axes=(0, 2, 1)), anchors


def small_ssd(classes: int = 3) -> str:
    net = Symbol()
    offsets, scores, anchors = predictions(net, classes)
    label = net.variable("label")
    target, _ = net.op("_contrib_MultiBoxTarget", "target", anchors, label, scores, negative_mining_ratio=3)
    by_anchor = {"multi_output": True, "use_ignore": True, "normalization": "valid"}
    probabilities = net.op("SoftmaxOutput", "cls_prob", scores, (target, 2), **by_anchor)
    errors = net.op("elemwise_mul", "errors", (target, 1), net.op("elemwise_sub", "gaps", offsets, (target, 0)))
    loss = net.op("MakeLoss", "loc_loss", net.op("smooth_l1", "costs", errors, scalar=1), normalization="valid")
    suppression = {"nms_threshold": 0.45, "nms_topk": 400}
    found = net.op("_contrib_MultiBoxDetection", "detection", probabilities, offsets, anchors, **suppression)
    return net.text(probabilities, loss, net.op("MakeLoss", "det_out", found, grad_scale=0))


if __name__ == "__main__":
    FILE.write_text(small_ssd())
