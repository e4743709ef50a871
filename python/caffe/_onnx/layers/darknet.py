"""The layers that came with Darknet's nets, apart from their heads and recurrent layers."""

import math
from collections.abc import Callable

import numpy as np

from ..graph import Tensor
from .converter import CaffeLayer, UnexportableError, converts


def _saturating(y: Tensor, leak: float) -> Tensor:
    return y.op("Clip", 0.0, 1.0).affine(1 - leak) + y.affine(leak)


def _stair(x: Tensor) -> Tensor:
    step = x.affine(0.5).op("Floor")
    return step + (x - step.affine(2, 1)).op("Relu")


_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "RAMP": lambda x: x.op("Relu") + x.affine(0.1),
    "SELU": lambda x: x.op("Elu", alpha=1.6732).affine(1.0507),
    "GELU": lambda x: x * (x * (x * x).affine(0.035677, 0.797885)).op("Tanh").affine(0.5, 0.5),
    "HARD_MISH": lambda x: x * x.op("HardSigmoid", alpha=0.5, beta=1.0),
    "LOGGY": lambda x: x.affine(0.5).op("Tanh"),
    "LHTAN": lambda x: _saturating(x, 0.001),
    "PLSE": lambda x: _saturating(x.affine(0.125, 0.5), 0.08),
    "STAIR": _stair,
}


@converts("DarknetActivation")
def _activation(layer: CaffeLayer) -> Tensor:
    fields = layer.param.darknet_activation_param
    return _FUNCTIONS[fields.Function.Name(fields.function)](layer.x)


@converts("NormalizeChannels")
def _normalize_channels(layer: CaffeLayer) -> Tensor:
    x, fields, eps = layer.x, layer.param.normalize_channels_param, 1e-4
    if fields.term == fields.RELU:
        terms = x.op("Relu")
        return terms / (terms.reduce("Sum", [1]) + eps)
    largest = x.reduce("Max", [1])
    terms = (x - largest).op("Exp")
    return terms / (
        terms.reduce("Sum", [1]) + (largest.affine(-1).op("Exp") * eps if fields.term == fields.EXP else eps)
    )


@converts("SampleLike")
def _sample_like(layer: CaffeLayer) -> Tensor:
    x = layer.x
    for axis in (1, 2, 3):
        have, want = layer.x.static_size(axis), layer.top_size(axis)
        step, spread = (1, 1) if axis == 1 else (max(have // want, 1), max(want // have, 1))
        places = np.arange(want)
        sources = places // spread * step
        sources[(places % spread != 0) | (sources >= have)] = have  # That is where the padding puts a zero.
        if have in sources:
            x = x.op("Pad", [0] * 4 + [int(i == axis) for i in range(4)])
        if have != want:
            x = x.op("Gather", sources, axis=axis)
    return x


@converts("CentreCrop")
def _centre_crop(layer: CaffeLayer) -> Tensor:
    if layer.is_training:
        raise UnexportableError("it crops at random; remove its `phase: TRAIN`")
    x = layer.x
    for axis in (2, 3):
        size = layer.top_size(axis)
        offset = (layer.x.static_size(axis) - size) / 2
        first, *second = (
            x.slice([start], [start + size], [axis]) for start in sorted({math.floor(offset), math.ceil(offset)})
        )
        x = (first + second[0]).affine(0.5) if second else first
    return x if layer.param.centre_crop_param.noadjust else x.affine(2, -1)


@converts("LocalProduct")
def _local_product(layer: CaffeLayer) -> Tensor:
    weights = layer.weights[0].swapaxes(1, 2)
    cells = layer.x.static_size(0), layer.x.static_size(1)
    return layer.x.op("MatMul", layer.constant("weights", weights.reshape(*cells, *weights.shape[1:])))
