"""BatchNorm, LayerNorm, LRN, MVN and Normalize."""

import numpy as np

from ..._types import Array, Message
from ..graph import Tensor
from .converter import CaffeLayer, converts


def uses_stored_statistics(layer: CaffeLayer, fields: Message) -> bool:
    return bool(fields.use_global_stats) if fields.HasField("use_global_stats") else not layer.is_training


def normalize_batch(layer: CaffeLayer, x: Tensor, rank: int, arrays: list[Array], eps: float, stored: bool) -> Tensor:
    """Applies batch normalisation. `arrays` are the scale, the bias, the mean and the variance."""
    if stored:
        operands = map(layer.constant, ("scale", "bias", "mean", "variance"), arrays)
        return x.op("BatchNormalization", *operands, epsilon=eps)
    axes = [0, *range(2, rank)]
    centred = x - x.reduce("Mean", axes)
    deviation = ((centred * centred).reduce("Mean", axes) + eps).op("Sqrt")
    scale, bias = (array.reshape([-1] + [1] * (rank - 2)) for array in arrays[:2])
    return centred / deviation * scale + bias


@converts("BatchNorm")
def _batch_norm(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.batch_norm_param
    means, variances, count = (array.ravel() for array in layer.weights)
    factor = np.float32(1 / count[0] if count[0] else 0)
    arrays = [np.ones_like(means), np.zeros_like(means), factor * means, factor * variances]
    channels = x.unsqueeze(1) if x.rank == 1 else x
    y = normalize_batch(layer, channels, max(x.rank, 2), arrays, fields.eps, uses_stored_statistics(layer, fields))
    return y.reshape(-1) if x.rank == 1 else y


@converts("LayerNorm")
def _layer_norm(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.layer_norm_param
    axes = [x.axis(fields.axis)]
    centred = x - x.reduce("Mean", axes)
    return centred / ((centred * centred).reduce("Mean", axes) + float(fields.eps)).op("Sqrt")


@converts("LRN")
def _lrn(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.lrn_param
    size, within = fields.local_size, fields.norm_region == fields.WITHIN_CHANNEL
    if not within and fields.alpha > 0 and fields.beta > 0:  # ONNX Runtime's LRN needs both to be positive.
        return x.op("LRN", size=size, alpha=fields.alpha, beta=fields.beta, bias=fields.k)
    window = [1, size, size] if within else [size, 1, 1]
    pads = [side // 2 for side in window] * 2
    means = (x * x).unsqueeze(1).op("AveragePool", kernel_shape=window, pads=pads, count_include_pad=1)
    return x * means.op("Squeeze", [1]).affine(fields.alpha, 1 if within else fields.k).op("Pow", -fields.beta)


@converts("MVN")
def _mvn(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.mvn_param
    axes = range(1 if fields.across_channels else 2, x.rank)
    centred = x - x.reduce("Mean", axes)
    if not fields.normalize_variance:
        return centred
    return centred / ((centred * centred).reduce("Mean", axes).op("Sqrt") + float(fields.eps))


@converts("Normalize")
def _normalize(layer: CaffeLayer) -> Tensor | list[Tensor]:
    x, fields = layer.x, layer.param.norm_param
    if layer.param.HasField("normalize_param"):
        x = x.unsqueeze(*range(x.rank, 4))
        is_l1 = layer.param.normalize_param.normalize_type == "L1"
        sums = (x.op("Abs") if is_l1 else x * x).reduce("Sum", [1]) + 1e-6
        norms = sums if is_l1 else sums.op("Sqrt")
        return [x / norms, norms] if len(layer.top_shapes) == 2 else x / norms
    axes = range(1 if fields.across_channels else 2, x.rank if fields.across_spatial else 2)
    norms = ((x * x).reduce("Sum", axes) + float(fields.eps)).op("Sqrt")
    if not fields.scale_term:
        return x / norms
    return x / norms * layer.constant("scale", layer.weights[0].reshape([-1] + [1] * (x.rank - 2)))
