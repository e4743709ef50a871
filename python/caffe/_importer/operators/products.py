"""Convolutions and matrix products."""

from collections.abc import Sequence

import numpy as np

from ..._types import AnyArray
from ..patterns import zero_pads
from .step import Step, UnimportableError, Value, converts


def pads_of(step: Step, spans: Sequence[int], strides: Sequence[int]) -> list[int]:
    """Returns the pads at the start of each spatial axis, and then those at the end."""
    mode = step.attribute("auto_pad", "NOTSET")
    large, small = step.x.shape[2:], step.shape[2:]
    if step.node.operator == "ConvTranspose":
        large, small = small, large
    if not mode.startswith("SAME") and not step.attribute("output_shape"):
        return list(step.attribute("pads", [0] * 2 * len(spans)))
    extras = step.attribute("output_padding", [0] * len(spans))
    sizes = zip(small, strides, spans, extras, large, strict=True)
    totals = [max((out - 1) * stride + span + extra - cells, 0) for out, stride, span, extra, cells in sizes]
    begins = [total // 2 if mode == "SAME_UPPER" else total - total // 2 for total in totals]
    return begins + [total - begin for total, begin in zip(totals, begins, strict=True)]


def _once(sizes: Sequence[int], default: int | None = None) -> list[int]:
    """Shortens a list of sizes as one would in a prototxt."""
    return list(sizes) if len(set(sizes)) > 1 else [] if sizes[0] == default else [sizes[0]]


def _convolve(step: Step, kernels: AnyArray, bias: list[AnyArray], pads: list[int], groups: int) -> Value:
    """Our pads are the same at both ends of an axis. Where ONNX's differ, the kernel gains zeros at the shorter one."""
    axes, is_transposed = kernels.ndim - 2, step.node.operator == "ConvTranspose"
    dilations = step.attribute("dilations", [1] * axes)
    even = [max(begin, end, 0) for begin, end in zip(pads[:axes], pads[axes:], strict=True)]
    gaps = np.array([even, even]).T - np.reshape(pads, (2, axes)).T
    if (gaps % np.array(dilations)[:, None]).any():
        raise UnimportableError(f"its pads {pads} differ between the ends by a part of its dilation")
    kernels = np.pad(kernels, [(0, 0), (0, 0), *(gaps // np.array(dilations)[:, None])])
    fields = {
        "num_output": step.shape[1],
        "kernel_size": _once(kernels.shape[2:]),
        "stride": _once(step.attribute("strides", [1]), 1),
        "pad": _once(even, 0),
        "dilation": _once(dilations, 1),
        "group": groups if groups > 1 else None,
        "bias_term": None if bias else False,
    }
    kind = "Deconvolution" if is_transposed else "Convolution"
    frozen = [{"lr_mult": 0, "decay_mult": 0}] if step.node.operator == "Pad" else []
    layer = step.add(kind, step.plain(step.x), weights=[kernels, *bias], convolution_param=fields, param=frozen)
    if not bias and not frozen:
        step.translation.without_bias[layer.name] = layer.convolution_param
    return Value.of(layer.name, step.shape)


@converts("Conv", "ConvTranspose")
def _convolution(step: Step) -> Value:
    kernels = step.constant(1)
    ones = [1] * (kernels.ndim - 2)
    spans = [
        (size - 1) * gap + 1 for size, gap in zip(kernels.shape[2:], step.attribute("dilations", ones), strict=True)
    ]
    pads = pads_of(step, spans, step.attribute("strides", ones))
    for axis, extra in enumerate(step.attribute("output_padding", [])):
        pads[len(ones) + axis] -= extra
    return _convolve(step, kernels, [step.constant(2)] if step.has(2) else [], pads, step.attribute("group", 1))


@converts("Pad")
def _pad(step: Step) -> Value:
    """Zeros come from a depthwise convolution that copies."""
    if step.x.shape == step.shape and not any(step.attribute("pads") or step.constant(1)):
        return step.x
    if not (pads := zero_pads(step.source, step.node)):
        raise UnimportableError("it has to add zeros, and only to the spatial axes")
    return _convolve(step, np.ones([step.shape[1]] + [1] * (step.x.rank - 1)), [], pads, step.shape[1])


def _multiply(step: Step, x: Value, weights: AnyArray, bias: list[AnyArray]) -> Value:
    """`weights` has a row for each output. Channels that only seem to be last get a 1 x 1 convolution."""
    fields = {"num_output": len(weights), "bias_term": None if bias else False}
    if x.rank == 4 and x.order[-1] == 1:
        layer = step.add("Convolution", x, weights=[weights, *bias], convolution_param=fields | {"kernel_size": [1]})
        own = layer.convolution_param
    else:
        x = step.plain(x)
        fields["axis"] = None if x.rank == 2 else x.rank - 1
        layer = step.add("InnerProduct", x, weights=[weights, *bias], inner_product_param=fields)
        own = layer.inner_product_param
    if not bias and x.order[-1] == 1:
        step.translation.without_bias[layer.name] = own
    return x.resized(layer.name, step.shape)


@converts("Gemm")
def _gemm(step: Step) -> Value:
    weights = step.constant(1) * np.float32(step.attribute("alpha", 1))
    bias = [step.constant(2) * np.float32(step.attribute("beta", 1))] if step.has(2) else []
    if bias and bias[0].ndim == 2 and len(bias[0]) > 1:
        raise UnimportableError("its bias differs between the rows")
    x = step.x.transposed([1, 0]) if step.attribute("transA") else step.x
    rows = weights if step.attribute("transB") else weights.T
    return _multiply(step, x, rows, [np.broadcast_to(array.ravel(), len(rows)) for array in bias])


@converts("MatMul")
def _matmul(step: Step) -> Value:
    if not step.is_constant(1) or step.constant(1).ndim != 2:
        raise UnimportableError("its second input has to be a matrix of weights; we have no layer for attention")
    return _multiply(step, step.x, step.constant(1).T, [])
