"""The layers of Caffe's forks that are no other layer under another name."""

import numpy as np

from ..._types import Array
from ..graph import FLOAT, INT64, Tensor
from .converter import CaffeLayer, UnexportableError, converts
from .normalization import normalize_batch


@converts("BN")
def _bn(layer: CaffeLayer) -> list[Tensor]:
    x, fields, arrays = layer.x, layer.param.bn_param, [array.ravel() for array in layer.weights]
    if len(arrays) == 4:
        if fields.spread == fields.INVERSE_DEVIATION:
            arrays[3] = (1 / np.square(arrays[3]) - fields.eps).astype(np.float32)
        return [normalize_batch(layer, x, x.rank, arrays, fields.eps, fields.frozen or not layer.is_training)]
    arrays += [np.zeros_like(arrays[0]), np.ones_like(arrays[0])]
    tops = [normalize_batch(layer, x, x.rank, arrays, 1e-9, fields.bn_mode == fields.INFERENCE)]
    axes = [0, *range(2, x.rank)]
    if len(layer.top_shapes) > 1:
        tops.append((mean := x.reduce("Mean", axes)).reshape(1, -1, 1, 1))
        if len(layer.top_shapes) > 2:
            centred = x - mean
            tops.append((centred * centred).reduce("Mean", axes).reshape(1, -1, 1, 1))
    return tops


@converts("ScaledBatchNorm")
def _scaled_batch_norm(layer: CaffeLayer) -> Tensor:
    mean, variance, _, scale, bias = layer.weights
    eps = max(layer.param.batch_norm_param.eps, 1e-5)
    return normalize_batch(layer, layer.x, layer.x.rank, [scale, bias, mean, variance], eps, not layer.is_training)


@converts("ChannelNorm")
def _channel_norm(layer: CaffeLayer) -> Tensor:
    return layer.x.reduce("L2", [1])


@converts("ContinuationIndicator")
def _continuation_indicator(layer: CaffeLayer) -> Tensor:
    return layer.constant("flags", layer.evaluate()[0])


@converts("CropCenter")
def _crop_center(layer: CaffeLayer) -> Tensor:
    cuts = {axis: size for axis, size in enumerate(layer.param.crop_center_param.crop_size) if size}
    return layer.x.slice(cuts.values(), [-size for size in cuts.values()], list(cuts)) if cuts else layer.x


@converts("Reverse")
def _reverse(layer: CaffeLayer) -> Tensor:
    axes = list(layer.param.reverse_param.axis) or [0]
    return layer.x.op("Slice", [-1] * len(axes), [np.iinfo(np.int64).min] * len(axes), axes, [-1] * len(axes))


@converts("Lstm")
def _lstm(layer: CaffeLayer) -> Tensor:
    if len(layer.bottoms) > 1:
        raise UnexportableError("it has continuation flags; remove them, or use the type LSTM")
    units = layer.param.recurrent_param.num_output

    def reordered(array: Array) -> Array:
        """ONNX has the output gate before the forget gate."""
        return array.reshape(4, units, -1)[[0, 2, 1, 3]].reshape(1, *array.shape)

    input_weights, hidden_weights, bias = map(reordered, layer.weights)
    arrays = [input_weights, hidden_weights, np.concatenate([bias, np.zeros_like(bias)], axis=1)]
    operands = map(layer.constant, ("input_weights", "hidden_weights", "bias"), arrays)
    return layer.x.reshape(0, 0, -1).op("LSTM", *operands, hidden_size=units).op("Squeeze", [1])


@converts("DenseBlock")
def _dense_block(layer: CaffeLayer) -> Tensor:
    fields, weights = layer.param.denseblock_param, layer.weights
    if layer.is_training:
        raise UnexportableError("it uses the batch's statistics; remove its `phase: TRAIN`")
    rounds, divisor = fields.numTransition, np.float32(weights[-1].item() or 1)

    def unit(x: Tensor, filter_group: int, scale_group: int, index: int) -> Tensor:
        scale, bias, mean, variance = (weights[(scale_group + i) * rounds + index].ravel() for i in range(4))
        x = normalize_batch(layer, x, 4, [scale, bias, mean / divisor, variance / divisor], 1e-5, stored=True)
        filters = weights[filter_group * rounds + index][..., ::-1, ::-1]
        return x.op("Relu").op("Conv", layer.constant("filters", filters), pads=[filters.shape[-1] // 2] * 4)

    x = layer.x
    for index in range(rounds):
        added = unit(unit(x, 5, 1, index), 0, 6, index) if fields.use_BC else unit(x, 0, 1, index)
        x = x.op("Concat", added, axis=1)
    return x


@converts("MaskResize")
def _mask_resize(layer: CaffeLayer) -> Tensor:
    x = layer.x
    sizes = layer.graph.vector([*x.sizes(0, 2), layer.top_size(2), layer.top_size(3)])
    return x.op("Resize", None, None, sizes, mode="linear", coordinate_transformation_mode="asymmetric")


@converts("PSROIPooling")
def _position_sensitive_pooling(layer: CaffeLayer) -> Tensor:
    """Takes each bin's mean as a product with a matrix for its rows, and one for its columns."""
    x, fields = layer.x, layer.param.psroi_pooling_param
    side = fields.group_size
    image, *corners = layer.bottoms[1].reshape(-1, 5, 1).split(5, axis=1)

    def shares(low: Tensor, high: Tensor, cells: int) -> Tensor:
        """Returns each cell's share of each bin, as boxes x bins x cells."""
        start, end = (
            (edge.op("Sign") * (edge.op("Abs") + 0.5).op("Floor") + extra) * float(fields.spatial_scale)
            for edge, extra in ((low, 0.0), (high, 1.0))
        )
        step = (end - start).op("Max", 0.1) / float(side)
        bins, places = np.arange(side, dtype=np.float32)[:, None], np.arange(cells, dtype=np.float32)
        first, last = (start + step * bins).op("Floor"), (start + step * (bins + 1)).op("Ceil")
        inside = (~(first > places) & (last > places)).cast(FLOAT)
        return inside / inside.reduce("Sum", [2]).op("Max", 1.0)

    height, width = x.static_size(2), x.static_size(3)
    rows, columns = shares(corners[1], corners[3], height), shares(corners[0], corners[2], width)
    maps = x.reshape(0, fields.output_dim, side, side, height, width)
    images = layer.graph.op("Range", 0, layer.graph.vector([x.size(0)]).op("Squeeze"), 1)
    is_own = image.reshape(-1, 1).cast(INT64).op("Equal", images).cast(FLOAT)
    along_rows = maps.op("Einsum", columns, equation="ndijhw,rjw->rndijh")
    return along_rows.op("Einsum", rows, is_own, equation="rndijh,rih,rn->rdij")
