"""Layers that resize feature maps, or trade their cells for channels."""

import numpy as np

from ..graph import INT64, Tensor
from .site import Site, converts


@converts("Upsample")
def _upsample(site: Site) -> Tensor:
    x, fields = site.x, site.param.upsample_param
    old, new = [x.fixed(2), x.fixed(3)], [site.top_size(2), site.top_size(3)]
    if len(site.bottoms) == 2:
        planes = site.graph.full(site.graph.vector([*x.sizes(0, 2), new[0] * new[1]]), 0.0)
        places = site.bottoms[1].reshape(0, 0, -1).cast(INT64)
        return planes.op("ScatterElements", places, x.reshape(0, 0, -1), axis=2).reshape(0, 0, *new)
    if fields.HasField("upsample_h"):
        rows, columns = (np.arange(size) * before // size for before, size in zip(old, new, strict=True))
        return x.op("Gather", rows, axis=2).op("Gather", columns, axis=3)
    factors = [fields.scale_h, fields.scale_w] if fields.HasField("scale_h") else [fields.scale] * 2
    scales = np.array([1, 1, *factors], np.float32)
    y = x.op("Resize", None, scales, mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    return y.cut([0, 0], new, [2, 3]) if fields.pad_out_h or fields.pad_out_w else y


@converts("Interp")
def _interp(site: Site) -> Tensor:
    x, fields = site.x, site.param.interp_param
    sizes = site.graph.vector([*x.sizes(0, 2), site.top_size(2), site.top_size(3)])
    if fields.pad_beg or fields.pad_end:
        x = x.cut([-fields.pad_beg] * 2, [size + fields.pad_end for size in x.sizes(2)], [2, 3])
    return x.op("Resize", None, None, sizes, mode="linear", coordinate_transformation_mode="align_corners")


@converts("Reorg3D")
def _reorg_3d(site: Site) -> Tensor:
    return site.x.op("SpaceToDepth", blocksize=site.param.reorg_param.stride)


@converts("Reorg")
def _reorg(site: Site) -> Tensor:
    """YOLOv2's takes its bottom for one with fewer channels and more cells."""
    x, stride = site.x, site.param.reorg_param.stride
    mistaken = x.reshape(0, x.fixed(1) // stride**2, x.fixed(2) * stride, x.fixed(3) * stride)
    return mistaken.op("SpaceToDepth", blocksize=stride).reshape(0, *map(site.top_size, (1, 2, 3)))


@converts("DepthPooling")
def _depth_pooling(site: Site) -> Tensor:
    channels, outputs = site.x.fixed(1), site.top_size(1)
    members = np.arange(-(-channels // outputs) * outputs).reshape(-1, outputs)
    members = np.where(members < channels, members, members[0])  # A short last row repeats the first.
    return site.x.op("Gather", members, axis=1).reduce("Max", [1], keep=False)
