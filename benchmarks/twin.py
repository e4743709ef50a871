"""Traces a PyTorch model into a prototxt that does the same work, written as Caffe's users write."""

import operator
from collections.abc import Sequence

import torch.fx
from torch import nn
from torchvision.models.shufflenetv2 import channel_shuffle
from torchvision.ops import StochasticDepth

Layer = tuple[str, str]  # A type and its fields.

FILLER = 'weight_filler { type: "xavier" }'
GLOBAL_MEAN = ("Pooling", "pooling_param { pool: AVE global_pooling: true }")
IN_PLACE = {"BatchNorm", "Scale", "ReLU", "ReLU6", "Dropout"}
WITHOUT_FIELDS = {
    nn.ReLU: "ReLU",
    nn.ReLU6: "ReLU6",
    nn.SiLU: "Swish",
    nn.Mish: "Mish",
    nn.Sigmoid: "Sigmoid",
    nn.Upsample: "Upsample",
}


def layers_of(module: nn.Module) -> list[Layer]:
    """Returns the layers that a module becomes. Its kernels, strides and pads have to be square."""
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        fields = (
            f"num_output: {module.out_channels} kernel_size: {module.kernel_size[0]} stride: {module.stride[0]} "
            f"pad: {module.padding[0]} dilation: {module.dilation[0]} group: {module.groups} "
            f"bias_term: {str(module.bias is not None).lower()} {FILLER}"
        )
        return [("Deconvolution" if module.transposed else "Convolution", f"convolution_param {{ {fields} }}")]
    if isinstance(module, nn.MaxPool2d | nn.AvgPool2d):
        fields = (
            f"pool: {'MAX' if isinstance(module, nn.MaxPool2d) else 'AVE'} kernel_size: {module.kernel_size} "
            f"stride: {module.stride} pad: {module.padding} round_mode: {'CEIL' if module.ceil_mode else 'FLOOR'}"
        )
        return [("Pooling", f"pooling_param {{ {fields} }}")]
    if isinstance(module, nn.BatchNorm2d):
        return [("BatchNorm", ""), ("Scale", "scale_param { bias_term: true }")]
    if isinstance(module, nn.Linear):
        return [("InnerProduct", f"inner_product_param {{ num_output: {module.out_features} {FILLER} }}")]
    if isinstance(module, nn.LeakyReLU):
        return [("ReLU", f"relu_param {{ negative_slope: {module.negative_slope} }}")]
    if isinstance(module, nn.Dropout):
        return [("Dropout", f"dropout_param {{ dropout_ratio: {module.p} }}")]
    if isinstance(module, nn.AdaptiveAvgPool2d):
        return [GLOBAL_MEAN]
    if isinstance(module, nn.Identity | StochasticDepth):
        return []
    return [(WITHOUT_FIELDS[type(module)], "")]


class Writer:
    """Collects the layers for the nodes of a trace, in order."""

    def __init__(self, model: nn.Module, shape: Sequence[int]) -> None:
        self.model = model
        self.shape = list(shape)
        self.lines: list[str] = []
        self.blobs: dict[torch.fx.Node, str] = {}
        self.shared: set[str] = set()  # No layer may overwrite these blobs, since several read them.

    def emit(self, kind: str, bottoms: Sequence[str], tops: Sequence[str], fields: str = "") -> str:
        wires = [f'bottom: "{name}"' for name in bottoms] + [f'top: "{name}"' for name in tops]
        self.lines.append(f'layer {{ name: "l{len(self.lines)}" type: "{kind}" {" ".join(wires)} {fields} }}\n')
        return tops[0] if tops else ""

    def chain(self, node: torch.fx.Node, layers: Sequence[Layer]) -> str:
        blob = self.blobs[node.args[0]]
        for kind, fields in layers:
            in_place = kind in IN_PLACE and blob not in self.shared
            blob = self.emit(kind, [blob], [blob if in_place else f"{node.name}_{kind}"], fields)
        return blob

    def chunk(self, node: torch.fx.Node) -> str:
        tops = [f"{node.name}_{index}" for index in range(node.args[1])]
        self.emit("Slice", [self.blobs[node.args[0]]], tops)
        for unused in set(range(len(tops))) - {user.args[1] for user in node.users}:
            self.emit("Silence", [tops[unused]], [])
        return str(node.name)

    def call(self, node: torch.fx.Node) -> str:
        arguments = node.args
        name = getattr(node.target, "__name__", node.target)
        if name == "relu":
            return self.chain(node, [("ReLU", "")])
        if name in ("adaptive_avg_pool2d", "mean"):
            return self.chain(node, [GLOBAL_MEAN])
        if name in ("flatten", "stochastic_depth"):
            return self.chain(node, [])
        if name == "channel_shuffle":
            return self.chain(node, [("ShuffleChannel", f"shuffle_channel_param {{ group: {arguments[1]} }}")])
        if name == "chunk":
            return self.chunk(node)
        if name == "cat":
            parts = [self.blobs[part] for part in arguments[0]]
            return self.emit("Concat", parts, [node.name]) if len(parts) > 1 else parts[0]
        if node.target is operator.getitem:
            return f"{self.blobs[arguments[0]]}_{arguments[1]}"
        if node.target is operator.add:
            return self.emit("Eltwise", [self.blobs[term] for term in arguments], [node.name])
        if node.target is operator.mul:
            gate = self.emit("Flatten", [self.blobs[arguments[0]]], [f"{node.name}_gate"])
            return self.emit("Scale", [self.blobs[arguments[1]], gate], [node.name], "scale_param { axis: 0 }")
        raise NotImplementedError(node.format_node())

    def add(self, node: torch.fx.Node) -> None:
        if node.op == "output":
            self.emit("Input", [], ["label"], f"input_param {{ shape {{ dim: {self.shape[0]} }} }}")
            self.emit("SoftmaxWithLoss", [self.blobs[node.args[0]], "label"], ["loss"])
            return
        if node.op == "placeholder":
            blob = self.emit("Input", [], ["data"], f"input_param {{ shape {{ dim: {self.shape} }} }}")
        elif node.op == "call_module":
            blob = self.chain(node, layers_of(self.model.get_submodule(node.target)))
        else:
            blob = self.call(node)
        self.blobs[node] = blob
        if len(node.users) > 1 or node.op == "placeholder":
            self.shared.add(blob)


def training_prototxt(model: nn.Module, shape: Sequence[int]) -> str:
    """Returns a net with the inputs `data`, of this shape, and `label`, which ends in a SoftmaxWithLoss."""
    writer = Writer(model.eval(), shape)
    for node in torch.fx.Tracer(autowrap_functions=(channel_shuffle,)).trace(model).nodes:
        writer.add(node)
    return "".join(writer.lines)
