"""Layers that only rearrange values, and layers that hold constants."""

import itertools

from ..graph import BOOL, INT64, Size, Tensor
from .converter import CaffeLayer, converts


@converts("Split", "StopGradient", "BlockGradient")
def _same(layer: CaffeLayer) -> list[Tensor]:
    return [layer.x] * len(layer.top_shapes)


@converts("Parameter", "DummyData")
def _constants(layer: CaffeLayer) -> list[Tensor]:
    return [layer.constant("values", array) for array in layer.evaluate()]


@converts("Concat")
def _concat(layer: CaffeLayer) -> Tensor:
    fields = layer.param.concat_param
    axis = fields.concat_dim if fields.HasField("concat_dim") else fields.axis
    return layer.graph.op("Concat", *layer.bottoms, axis=layer.x.axis(axis))


@converts("Slice")
def _slice(layer: CaffeLayer) -> list[Tensor]:
    x, fields = layer.x, layer.param.slice_param
    axis = x.axis(fields.slice_dim if fields.HasField("slice_dim") else fields.axis)
    if not fields.slice_point:
        return x.split(len(layer.top_shapes), axis)
    sizes: list[Size] = [end - start for start, end in itertools.pairwise([0, *fields.slice_point])]
    return x.split([*sizes, x.size(axis) - fields.slice_point[-1]], axis)


@converts("Reshape")
def _reshape(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.reshape_param
    first = fields.axis + x.rank + 1 if fields.axis < 0 else fields.axis
    end = x.rank if fields.num_axes == -1 else first + fields.num_axes
    # ONNX cannot infer a size of -1 if the batch is empty, so that size is stated wherever it is known.
    known = layer.top_shapes[0][first:]
    sizes = [(known[i] or -1) if size == -1 else size for i, size in enumerate(fields.shape.dim)]
    return x.reshape(*[0] * first, *sizes, *x.sizes(end))


@converts("Flatten")
def _flatten(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.flatten_param
    first, end = x.axis(fields.axis), x.axis(fields.end_axis) + 1
    if (first, end) == (1, x.rank):
        return x.op("Flatten", axis=1)
    return x.reshape(*[0] * first, x.count(first, end), *x.sizes(end))


@converts("Permute")
def _permute(layer: CaffeLayer) -> Tensor:
    fields = layer.param.permute_param
    order = list(reversed(range(layer.x.rank)) if fields.reverse else fields.order)
    return layer.x.transpose(*order, *(axis for axis in range(layer.x.rank) if axis not in order))


@converts("ShuffleChannel")
def _shuffle_channel(layer: CaffeLayer) -> Tensor:
    x, groups = layer.x, layer.param.shuffle_channel_param.group
    grouped = x.reshape(0, groups, x.static_size(1) // groups, *x.sizes(2))
    return grouped.transpose(0, 2, 1, *range(3, x.rank + 1)).reshape(0, *x.sizes(1))


@converts("Tile")
def _tile(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.tile_param
    return x.op("Tile", [fields.tiles if axis == x.axis(fields.axis) else 1 for axis in range(x.rank)])


@converts("Crop")
def _crop(layer: CaffeLayer) -> Tensor:
    (x, reference), fields = layer.bottoms, layer.param.crop_param
    axes = list(range(x.axis(fields.axis), x.rank))
    offsets = list(itertools.islice(itertools.cycle(fields.offset or [0]), len(axes)))
    return x.slice(offsets, [reference.size(axis) + offset for axis, offset in zip(axes, offsets, strict=True)], axes)


@converts("BatchReindex")
def _batch_reindex(layer: CaffeLayer) -> Tensor:
    return layer.x.op("Gather", layer.bottoms[1].reshape(-1).cast(INT64))


@converts("Filter")
def _filter(layer: CaffeLayer) -> list[Tensor]:
    *blobs, selector = layer.bottoms
    chosen = selector.reshape(-1).cast(BOOL)
    return [blob.op("Compress", chosen, axis=0) for blob in blobs]
