"""Convolution, Deconvolution and Im2col, over any number of axes."""

import math
from collections.abc import Sequence

import numpy as np

from ..._types import Message
from ..graph import Tensor
from .converter import CaffeLayer, converts


def _window(fields: Message, axes: int) -> dict[str, list[int]]:
    def sizes(repeated: Sequence[int], pair: str, default: int) -> list[int]:
        if pair and (fields.HasField(f"{pair}_h") or fields.HasField(f"{pair}_w")):
            return [getattr(fields, f"{pair}_h"), getattr(fields, f"{pair}_w")]
        if not axes:  # A convolution without spatial axes gets one of size 1.
            return [default]
        return [repeated[axis % len(repeated)] if repeated else default for axis in range(axes)]

    return {
        "kernel_shape": sizes(fields.kernel_size, "kernel", 1),
        "strides": sizes(fields.stride, "stride", 1),
        "pads": sizes(fields.pad, "pad", 0) * 2,
        "dilations": sizes(fields.dilation, "", 1),
    }


def _convolve(layer: CaffeLayer, operator: str, operands: Sequence[Tensor], groups: int) -> list[Tensor]:
    """Convolves each bottom, reshaped as ONNX needs it: with one axis before the channels, and at least one after."""
    fields = layer.param.convolution_param
    axis = layer.x.axis(fields.axis)
    spatial = layer.x.rank - axis - 1
    tops = []
    for x in layer.bottoms:
        is_usual = axis == 1 and spatial > 0
        images = x if is_usual else x.reshape(-1, x.static_size(axis), *(x.sizes(axis + 1) or [1]))
        y = images.op(operator, *operands, group=groups, **_window(fields, spatial))
        tops.append(y if is_usual else y.reshape(*x.sizes(0, axis), *map(layer.top_size, range(axis, x.rank))))
    return tops


@converts("Convolution", "Convolution3D", "ConvolutionDepthwise", "DepthwiseConvolution", "Deconvolution")
def _convolution(layer: CaffeLayer) -> list[Tensor]:
    fields, (kernels, *bias) = layer.param.convolution_param, layer.weights
    transposed = layer.param.type == "Deconvolution"
    groups = (fields.num_output if transposed else layer.x.static_size(fields.axis)) // kernels.shape[1]
    operands = list(map(layer.constant, ("weights", "bias"), [np.atleast_3d(kernels), *map(np.ravel, bias)]))
    return _convolve(layer, "ConvTranspose" if transposed else "Conv", operands, groups)


@converts("Im2col")
def _im2col(layer: CaffeLayer) -> list[Tensor]:
    """Converts Im2col to a depthwise convolution that has a one-hot kernel for each cell of the window."""
    x, fields = layer.x, layer.param.convolution_param
    kernel = _window(fields, x.rank - x.axis(fields.axis) - 1)["kernel_shape"]
    channels = x.static_size(fields.axis)
    one_hot = np.tile(np.eye(math.prod(kernel), dtype=np.float32), (channels, 1)).reshape(-1, 1, *kernel)
    return _convolve(layer, "Conv", [layer.constant("pickers", one_hot)], channels)
