"""Builds a ResNet of the timm library from its files on the Hugging Face hub."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import require
from .._net_builder import NetBuilder
from .._types import AnyArray, Message
from ..error import Error
from ..proto import caffe_pb2

# Other variants differ in ways that their weights do not show.
_ARCHITECTURES = re.compile(r"(wide_|se)?res(net|next)\d+[cdst]?(_2|_\d+x\d+d)?")


def _download(name: str, file: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(name, file))
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        reason = " ".join(str(error).split())
        raise Error(
            f"cannot get {file} of {name} from the Hugging Face hub ({reason}); or give --from a file"
        ) from None


class _ResNet:
    """The names and shapes of the weights say which blocks there are. Each weight is taken out as it is used."""

    def __init__(self, name: str, weights: dict[str, AnyArray], shape: list[int]) -> None:
        self.builder = NetBuilder(name)
        self.weights = {key: array for key, array in weights.items() if not key.endswith("num_batches_tracked")}
        self.channels = {"data": shape[0]}
        self.builder.add_input("data", (1, *shape))
        if self.has("conv1"):
            x = self.convolve("conv1", "data", stride=2)
        else:
            x = self.relu(self.normalize("conv1.1", self.convolve("conv1.0", "data", stride=2)))
            x = self.convolve("conv1.6", self.relu(self.normalize("conv1.4", self.convolve("conv1.3", x))))
        x = self.relu(self.normalize("bn1", x))
        x = self.add(
            "Pooling",
            "maxpool",
            x,
            pooling_param={"pool": "MAX", "kernel_size": 3, "stride": 2, "pad": 1, "round_mode": "FLOOR"},
        )
        for stage in range(1, 5):
            index = 0
            while self.has(f"layer{stage}.{index}.conv1"):
                x = self.block(f"layer{stage}.{index}", x, stride=2 if stage > 1 and index == 0 else 1)
                index += 1
        x, weights_of_head = self.mean("global_pool", x), self.take("fc", "weight", "bias")
        self.builder.add(
            "InnerProduct",
            "fc",
            x,
            weights=weights_of_head,
            inner_product_param={"num_output": len(weights_of_head[0])},
        )

    def block(self, name: str, x: str, stride: int) -> str:
        is_bottleneck = self.has(f"{name}.conv3")
        y = x
        for index, own_stride in enumerate([1, stride, 1] if is_bottleneck else [stride, 1], 1):
            y = self.convolve(f"{name}.conv{index}", y if index == 1 else self.relu(y), own_stride)
            y = self.normalize(f"{name}.bn{index}", y)
        if self.has(f"{name}.se.fc1"):
            gate = self.convolve(
                f"{name}.se.fc2", self.relu(self.convolve(f"{name}.se.fc1", self.mean(f"{name}.se.mean", y)))
            )
            gate = self.add("Flatten", f"{name}.se.flatten", self.add("Sigmoid", f"{name}.se.gate", gate))
            y = self.add("Scale", f"{name}.se", y, gate, scale_param={"axis": 0})
        if self.has(f"{name}.downsample.2"):  # This shortcut averages, where the usual one skips pixels.
            if stride > 1:
                x = self.add(
                    "Pooling", f"{name}.downsample.0", x, pooling_param={"pool": "AVE", "kernel_size": 2, "stride": 2}
                )
            x = self.normalize(f"{name}.downsample.2", self.convolve(f"{name}.downsample.1", x))
        elif self.has(f"{name}.downsample.0"):
            x = self.normalize(f"{name}.downsample.1", self.convolve(f"{name}.downsample.0", x, stride))
        return self.relu(self.add("Eltwise", name, y, x))

    def has(self, module: str) -> bool:
        return f"{module}.weight" in self.weights

    def take(self, module: str, *roles: str) -> list[AnyArray]:
        return [self.weights.pop(f"{module}.{role}") for role in roles]

    def add(self, kind: str, name: str, x: str, *others: str, **fields: Any) -> str:  # noqa: ANN401
        top: str = self.builder.add(kind, name, x, *others, **fields).top[0]
        self.channels[top] = self.channels[x]
        return top

    def convolve(self, name: str, x: str, stride: int = 1) -> str:
        arrays = self.take(name, "weight", *(["bias"] if f"{name}.bias" in self.weights else []))
        outputs, inputs, size, _ = arrays[0].shape
        fields = {
            "num_output": outputs,
            "kernel_size": [size],
            "pad": [size // 2] * (size > 1),
            "stride": [stride] * (stride > 1),
        }
        fields |= {
            "group": self.channels[x] // inputs if self.channels[x] > inputs else None,
            "bias_term": len(arrays) > 1,
        }
        top = self.add("Convolution", name, x, weights=arrays, convolution_param=fields)
        self.channels[top] = outputs
        return top

    def normalize(self, name: str, x: str) -> str:
        self.add("BatchNorm", name, x, top=[x], weights=[*self.take(name, "running_mean", "running_var"), np.ones(1)])
        return self.add(
            "Scale",
            f"{name}/scale",
            x,
            top=[x],
            weights=self.take(name, "weight", "bias"),
            scale_param={"bias_term": True},
        )

    def relu(self, x: str) -> str:
        return self.add("ReLU", f"{x}/relu", x, top=[x])

    def mean(self, name: str, x: str) -> str:
        return self.add("Pooling", name, x, pooling_param={"pool": "AVE", "global_pooling": True})


def _preprocessing(settings: dict[str, Any]) -> Message:
    """timm resizes the shorter side to the input's over `crop_pct`, and states the colours for pixels from 0 to 1."""
    side = int(np.ravel(settings["input_size"])[-1])
    resized = int(side / float(settings.get("crop_pct", 0.875)))
    mode = "CUBIC" if settings.get("interpolation") == "bicubic" else "LINEAR"
    mean, deviation = ((255 * np.array(settings[key], float)).tolist() for key in ("mean", "std"))
    resize = {
        "resize_mode": "FIT_SMALL_SIZE",
        "height": resized,
        "width": resized,
        "interp_mode": [mode],
        "antialias": True,
    }
    return caffe_pb2.TransformationParameter(
        resize_param=resize, crop_size=side, rgb=True, mean_value=mean, std_value=deviation
    )


def load_timm(name: str) -> tuple[NetBuilder, Message]:
    """Returns the net, and its transform_param."""
    require("huggingface_hub", f"getting {name}")
    require("safetensors", f"reading {name}")
    import safetensors.numpy

    remedy = "export it to ONNX, and give that file"
    try:
        config = json.loads(_download(name, "config.json").read_bytes())
        if not _ARCHITECTURES.fullmatch(architecture := str(config.get("architecture"))):
            raise Error(f"{name} is not a plain ResNet, ResNeXt or SE-ResNet of timm; {remedy}")
        settings = config["pretrained_cfg"]
        net = _ResNet(
            architecture, safetensors.numpy.load_file(_download(name, "model.safetensors")), settings["input_size"]
        )
        transform = _preprocessing(settings)
    except (KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise Error(f"{name} does not have the files of a timm ResNet ({error!r}); {remedy}") from None
    if net.weights:
        raise Error(f"{name} has {min(net.weights)}, which a plain ResNet lacks; {remedy}")
    return net.builder, transform
