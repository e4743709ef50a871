"""Layers that resize feature maps, or move values between the spatial axes and the channels."""

import numpy as np

from ..graph import INT64, Tensor
from .converter import CaffeLayer, converts


@converts("Upsample")
def _upsample(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.upsample_param
    old, new = [x.static_size(2), x.static_size(3)], [layer.top_size(2), layer.top_size(3)]
    if len(layer.bottoms) == 2:
        planes = layer.graph.full(layer.graph.vector([*x.sizes(0, 2), new[0] * new[1]]), 0.0)
        positions = layer.bottoms[1].reshape(0, 0, -1).cast(INT64)
        return planes.op("ScatterElements", positions, x.reshape(0, 0, -1), axis=2).reshape(0, 0, *new)
    if fields.HasField("upsample_h"):
        rows, columns = (np.arange(size) * before // size for before, size in zip(old, new, strict=True))
        return x.op("Gather", rows, axis=2).op("Gather", columns, axis=3)
    factors = [fields.scale_h, fields.scale_w] if fields.HasField("scale_h") else [fields.scale] * 2
    scales = np.array([1, 1, *factors], np.float32)
    y = x.op("Resize", None, scales, mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    return y.slice([0, 0], new, [2, 3]) if fields.pad_out_h or fields.pad_out_w else y


@converts("Interp")
def _interp(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.interp_param
    sizes = layer.graph.vector([*x.sizes(0, 2), layer.top_size(2), layer.top_size(3)])
    if fields.pad_beg or fields.pad_end:
        x = x.slice([-fields.pad_beg] * 2, [size + fields.pad_end for size in x.sizes(2)], [2, 3])
    return x.op("Resize", None, None, sizes, mode="linear", coordinate_transformation_mode="align_corners")


@converts("Reorg3D")
def _reorg_3d(layer: CaffeLayer) -> Tensor:
    return layer.x.op("SpaceToDepth", blocksize=layer.param.reorg_param.stride)


@converts("Reorg")
def _reorg(layer: CaffeLayer) -> Tensor:
    """Converts YOLOv2's Reorg, which treats its bottom as if it had fewer channels and a larger height and width."""
    x, stride = layer.x, layer.param.reorg_param.stride
    reinterpreted = x.reshape(0, x.static_size(1) // stride**2, x.static_size(2) * stride, x.static_size(3) * stride)
    return reinterpreted.op("SpaceToDepth", blocksize=stride).reshape(0, *map(layer.top_size, (1, 2, 3)))


@converts("DepthPooling")
def _depth_pooling(layer: CaffeLayer) -> Tensor:
    channels, outputs = layer.x.static_size(1), layer.top_size(1)
    members = np.arange(-(-channels // outputs) * outputs).reshape(-1, outputs)
    members = np.where(members < channels, members, members[0])  # An incomplete last row is filled from the first.
    return layer.x.op("Gather", members, axis=1).reduce("Max", [1], keep=False)
