"""Products, sums and reductions."""

import functools
import operator

import numpy as np

from ..graph import FLOAT, INT64, Tensor
from .converter import CaffeLayer, converts


@converts("InnerProduct")
def _inner_product(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.inner_product_param
    axis = x.axis(fields.axis)
    rows = x if (x.rank, axis) == (2, 1) else x.op("Flatten", axis=axis)
    weights, *bias = layer.weights
    if fields.normalize:
        weights = (weights / np.sqrt(np.square(weights).sum(axis=1, keepdims=True) + 1e-6)).astype(np.float32)
    y = rows.op("Gemm", *map(layer.constant, ("weights", "bias"), [weights, *bias]), transB=int(not fields.transpose))
    return y if axis == 1 else y.reshape(*x.sizes(0, axis), fields.num_output)


@converts("Embed")
def _embed(layer: CaffeLayer) -> Tensor:
    table, *bias = map(layer.constant, ("weights", "bias"), layer.weights)
    y = table.op("Gather", layer.x.cast(INT64))
    return y + bias[0] if bias else y


def _broadcast_operands(layer: CaffeLayer, axis: int, roles: tuple[str, ...]) -> list[Tensor]:
    """Returns the second bottom, if any, and the parameters, with axes of size 1 added to align them with `axis`."""
    given = layer.bottoms[1:]
    rank = given[0].rank if given else layer.weights[0].ndim
    missing = layer.x.rank - layer.x.axis(axis) - rank if rank else 0
    arrays = [array.reshape(array.shape + (1,) * missing) for array in layer.weights]
    operands = [operand.unsqueeze(*range(rank, rank + missing)) for operand in given]
    return operands + list(map(layer.constant, roles[len(given) :], arrays))


@converts("Scale")
def _scale(layer: CaffeLayer) -> Tensor:
    fields = layer.param.scale_param
    scale, *bias = _broadcast_operands(layer, fields.axis, ("scale", "bias"))
    if fields.HasField("min_value") or fields.HasField("max_value"):
        scale = scale.op("Clip", fields.min_value, fields.max_value)
    return layer.x * scale + bias[0] if bias else layer.x * scale


@converts("Bias")
def _bias(layer: CaffeLayer) -> Tensor:
    return layer.x + _broadcast_operands(layer, layer.param.bias_param.axis, ("bias",))[0]


@converts("Eltwise")
def _eltwise(layer: CaffeLayer) -> Tensor:
    fields = layer.param.eltwise_param
    if fields.operation == fields.MAX:
        return layer.graph.op("Max", *layer.bottoms)
    if fields.operation == fields.PROD:
        return functools.reduce(operator.mul, layer.bottoms)
    return functools.reduce(operator.add, map(Tensor.affine, layer.bottoms, fields.coeff or [1] * len(layer.bottoms)))


@converts("Axpy")
def _axpy(layer: CaffeLayer) -> Tensor:
    a, x, y = layer.bottoms
    return a.reshape(*x.sizes(0, 2), *[1] * (x.rank - 2)) * x + y


@converts("Reduction")
def _reduction(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.reduction_param
    kind = {fields.SUM: "Sum", fields.ASUM: "L1", fields.SUMSQ: "SumSquare", fields.MEAN: "Mean"}[fields.operation]
    return x.reduce(kind, range(x.axis(fields.axis), x.rank), keep=False).affine(fields.coeff)


@converts("ArgMax")
def _argmax(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.argmax_param
    along = fields.HasField("axis")
    lines, axis = (x, x.axis(fields.axis)) if along else (x.reshape(0, 1, -1), 2)
    if fields.top_k == 1:
        values, positions = lines.reduce("Max", [axis]), lines.op("ArgMax", axis=axis, select_last_index=1)
    else:  # Caffe gives a tie to the later index and TopK to the earlier one, so the search runs backwards.
        backwards = lines.op("Slice", [-1], [-(2**63) + 1], [axis], [-1])
        values, from_end = layer.graph.multi_output_op(2, "TopK", backwards, [fields.top_k], axis=axis)
        positions = layer.graph.op("Sub", (x.size(axis) if along else x.count(1)) - 1, from_end)
    if along:
        return values if fields.out_max_val else positions.cast(FLOAT)
    rows = positions.cast(FLOAT).op("Concat", values, axis=1) if fields.out_max_val else positions.cast(FLOAT)
    return rows.unsqueeze(*range(3, x.rank))
