"""Convolution, Deconvolution and Im2col, over any number of axes."""

import math
from collections.abc import Sequence

import numpy as np

from ..._types import Message
from ..graph import Tensor
from .site import Site, converts


def _window(fields: Message, axes: int) -> dict[str, list[int]]:
    def sizes(repeated: Sequence[int], pair: str, default: int) -> list[int]:
        if pair and (fields.HasField(f"{pair}_h") or fields.HasField(f"{pair}_w")):
            return [getattr(fields, f"{pair}_h"), getattr(fields, f"{pair}_w")]
        if not axes:  # Such a convolution gets an axis of one cell.
            return [default]
        return [repeated[axis % len(repeated)] if repeated else default for axis in range(axes)]

    return {
        "kernel_shape": sizes(fields.kernel_size, "kernel", 1),
        "strides": sizes(fields.stride, "stride", 1),
        "pads": sizes(fields.pad, "pad", 0) * 2,
        "dilations": sizes(fields.dilation, "", 1),
    }


def _slide(site: Site, operator: str, operands: Sequence[Tensor], groups: int) -> list[Tensor]:
    """Over each bottom. ONNX has one axis before the channels, and one or more after them."""
    fields = site.param.convolution_param
    axis = site.x.axis(fields.axis)
    spatial = site.x.rank - axis - 1
    tops = []
    for x in site.bottoms:
        is_usual = axis == 1 and spatial > 0
        images = x if is_usual else x.reshape(-1, x.fixed(axis), *(x.sizes(axis + 1) or [1]))
        y = images.op(operator, *operands, group=groups, **_window(fields, spatial))
        tops.append(y if is_usual else y.reshape(*x.sizes(0, axis), *map(site.top_size, range(axis, x.rank))))
    return tops


@converts("Convolution", "ConvolutionDepthwise", "DepthwiseConvolution", "Deconvolution")
def _convolution(site: Site) -> list[Tensor]:
    fields, (kernels, *bias) = site.param.convolution_param, site.weights
    transposed = site.param.type == "Deconvolution"
    groups = (fields.num_output if transposed else site.x.fixed(fields.axis)) // kernels.shape[1]
    operands = list(map(site.constant, ("weights", "bias"), [np.atleast_3d(kernels), *bias]))
    return _slide(site, "ConvTranspose" if transposed else "Conv", operands, groups)


@converts("Im2col")
def _im2col(site: Site) -> list[Tensor]:
    """A convolution of each channel by itself, with a kernel that picks out each cell of the window."""
    x, fields = site.x, site.param.convolution_param
    kernel = _window(fields, x.rank - x.axis(fields.axis) - 1)["kernel_shape"]
    channels = x.fixed(fields.axis)
    pickers = np.tile(np.eye(math.prod(kernel), dtype=np.float32), (channels, 1)).reshape(-1, 1, *kernel)
    return _slide(site, "Conv", [site.constant("pickers", pickers)], channels)
