"""Layers that move values about, and those that only hold some."""

import itertools

from ..graph import BOOL, INT64, Size, Tensor
from .site import Site, converts


@converts("Split", "StopGradient")
def _same(site: Site) -> list[Tensor]:
    return [site.x] * len(site.top_shapes)


@converts("Parameter", "DummyData")
def _constants(site: Site) -> list[Tensor]:
    return [site.constant("values", array) for array in site.evaluate()]


@converts("Concat")
def _concat(site: Site) -> Tensor:
    fields = site.param.concat_param
    axis = fields.concat_dim if fields.HasField("concat_dim") else fields.axis
    return site.graph.op("Concat", *site.bottoms, axis=site.x.axis(axis))


@converts("Slice")
def _slice(site: Site) -> list[Tensor]:
    x, fields = site.x, site.param.slice_param
    axis = x.axis(fields.slice_dim if fields.HasField("slice_dim") else fields.axis)
    if not fields.slice_point:
        return x.split(len(site.top_shapes), axis)
    sizes: list[Size] = [end - start for start, end in itertools.pairwise([0, *fields.slice_point])]
    return x.split([*sizes, x.size(axis) - fields.slice_point[-1]], axis)


@converts("Reshape")
def _reshape(site: Site) -> Tensor:
    x, fields = site.x, site.param.reshape_param
    first = fields.axis + x.rank + 1 if fields.axis < 0 else fields.axis
    end = x.rank if fields.num_axes == -1 else first + fields.num_axes
    # ONNX cannot infer a size beside an empty batch, so it is stated wherever it is known.
    known = site.top_shapes[0][first:]
    sizes = [(known[i] or -1) if size == -1 else size for i, size in enumerate(fields.shape.dim)]
    return x.reshape(*[0] * first, *sizes, *x.sizes(end))


@converts("Flatten")
def _flatten(site: Site) -> Tensor:
    x, fields = site.x, site.param.flatten_param
    first, end = x.axis(fields.axis), x.axis(fields.end_axis) + 1
    if (first, end) == (1, x.rank):
        return x.op("Flatten", axis=1)
    return x.reshape(*[0] * first, x.count(first, end), *x.sizes(end))


@converts("Permute")
def _permute(site: Site) -> Tensor:
    order = list(site.param.permute_param.order)
    return site.x.transpose(*order, *(axis for axis in range(site.x.rank) if axis not in order))


@converts("ShuffleChannel")
def _shuffle_channel(site: Site) -> Tensor:
    x, groups = site.x, site.param.shuffle_channel_param.group
    grouped = x.reshape(0, groups, x.fixed(1) // groups, *x.sizes(2))
    return grouped.transpose(0, 2, 1, *range(3, x.rank + 1)).reshape(0, *x.sizes(1))


@converts("Tile")
def _tile(site: Site) -> Tensor:
    x, fields = site.x, site.param.tile_param
    return x.op("Tile", [fields.tiles if axis == x.axis(fields.axis) else 1 for axis in range(x.rank)])


@converts("Crop")
def _crop(site: Site) -> Tensor:
    (x, model), fields = site.bottoms, site.param.crop_param
    axes = list(range(x.axis(fields.axis), x.rank))
    offsets = list(itertools.islice(itertools.cycle(fields.offset or [0]), len(axes)))
    return x.cut(offsets, [model.size(axis) + offset for axis, offset in zip(axes, offsets, strict=True)], axes)


@converts("BatchReindex")
def _batch_reindex(site: Site) -> Tensor:
    return site.x.op("Gather", site.bottoms[1].reshape(-1).cast(INT64))


@converts("Filter")
def _filter(site: Site) -> list[Tensor]:
    *blobs, selector = site.bottoms
    chosen = selector.reshape(-1).cast(BOOL)
    return [blob.op("Compress", chosen, axis=0) for blob in blobs]
