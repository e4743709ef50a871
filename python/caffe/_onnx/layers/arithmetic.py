"""Products, sums and reductions."""

import functools
import operator

from ..graph import FLOAT, INT64, Tensor
from .site import Site, converts


@converts("InnerProduct")
def _inner_product(site: Site) -> Tensor:
    x, fields = site.x, site.param.inner_product_param
    axis = x.axis(fields.axis)
    rows = x if (x.rank, axis) == (2, 1) else x.op("Flatten", axis=axis)
    y = rows.op("Gemm", *map(site.constant, ("weights", "bias"), site.weights), transB=int(not fields.transpose))
    return y if axis == 1 else y.reshape(*x.sizes(0, axis), fields.num_output)


@converts("Embed")
def _embed(site: Site) -> Tensor:
    table, *bias = map(site.constant, ("weights", "bias"), site.weights)
    y = table.op("Gather", site.x.cast(INT64))
    return y + bias[0] if bias else y


def _lined_up(site: Site, axis: int, roles: tuple[str, ...]) -> list[Tensor]:
    """The second bottom, if any, and the parameters, with axes of size 1 to make them line up at `axis`."""
    given = site.bottoms[1:]
    rank = given[0].rank if given else site.weights[0].ndim
    missing = site.x.rank - site.x.axis(axis) - rank if rank else 0
    arrays = [array.reshape(array.shape + (1,) * missing) for array in site.weights]
    operands = [operand.unsqueeze(*range(rank, rank + missing)) for operand in given]
    return operands + list(map(site.constant, roles[len(given) :], arrays))


@converts("Scale")
def _scale(site: Site) -> Tensor:
    scale, *bias = _lined_up(site, site.param.scale_param.axis, ("scale", "bias"))
    return site.x * scale + bias[0] if bias else site.x * scale


@converts("Bias")
def _bias(site: Site) -> Tensor:
    return site.x + _lined_up(site, site.param.bias_param.axis, ("bias",))[0]


@converts("Eltwise")
def _eltwise(site: Site) -> Tensor:
    fields = site.param.eltwise_param
    if fields.operation == fields.MAX:
        return site.graph.op("Max", *site.bottoms)
    if fields.operation == fields.PROD:
        return functools.reduce(operator.mul, site.bottoms)
    return functools.reduce(operator.add, map(Tensor.affine, site.bottoms, fields.coeff or [1] * len(site.bottoms)))


@converts("Axpy")
def _axpy(site: Site) -> Tensor:
    a, x, y = site.bottoms
    return a.reshape(*x.sizes(0, 2), *[1] * (x.rank - 2)) * x + y


@converts("Reduction")
def _reduction(site: Site) -> Tensor:
    x, fields = site.x, site.param.reduction_param
    kind = {fields.SUM: "Sum", fields.ASUM: "L1", fields.SUMSQ: "SumSquare", fields.MEAN: "Mean"}[fields.operation]
    return x.reduce(kind, range(x.axis(fields.axis), x.rank), keep=False).affine(fields.coeff)


@converts("ArgMax")
def _argmax(site: Site) -> Tensor:
    x, fields = site.x, site.param.argmax_param
    along = fields.HasField("axis")
    lines, axis = (x, x.axis(fields.axis)) if along else (x.reshape(0, 1, -1), 2)
    if fields.top_k == 1:
        values, places = lines.reduce("Max", [axis]), lines.op("ArgMax", axis=axis, select_last_index=1)
    else:  # TopK gives a tie to the earlier index, so it searches backwards.
        backwards = lines.op("Slice", [-1], [-(2**63) + 1], [axis], [-1])
        values, from_end = site.graph.many(2, "TopK", backwards, [fields.top_k], axis=axis)
        places = site.graph.op("Sub", (x.size(axis) if along else x.count(1)) - 1, from_end)
    if along:
        return values if fields.out_max_val else places.cast(FLOAT)
    rows = places.cast(FLOAT).op("Concat", values, axis=1) if fields.out_max_val else places.cast(FLOAT)
    return rows.unsqueeze(*range(3, x.rank))
