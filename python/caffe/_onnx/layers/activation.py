"""Element-wise layers, and Softmax."""

import math

from ..graph import FLOAT, Tensor
from .converter import CaffeLayer, UnexportableError, converts

_OPERATORS = {"AbsVal": "Abs", "BNLL": "Softplus", "Sigmoid": "Sigmoid", "TanH": "Tanh", "HardSwish": "HardSwish"}


def relu(x: Tensor, negative_slope: float) -> Tensor:
    return x.op("LeakyRelu", alpha=negative_slope) if negative_slope else x.op("Relu")


def swish(x: Tensor, beta: float = 1) -> Tensor:
    return x * x.affine(beta).op("Sigmoid")


def mish(x: Tensor) -> Tensor:
    return x * x.op("Softplus").op("Tanh")


def _log_of(base: float) -> float:
    return 1 if base == -1 else math.log(base)


@converts(*_OPERATORS)
def _plain(layer: CaffeLayer) -> Tensor:
    return layer.x.op(_OPERATORS[layer.param.type])


@converts("ReLU")
def _relu(layer: CaffeLayer) -> Tensor:
    return relu(layer.x, layer.param.relu_param.negative_slope)


@converts("ReLU6")
def _relu6(layer: CaffeLayer) -> Tensor:
    slope = (layer.param.relu6_param if layer.param.HasField("relu6_param") else layer.param.relu_param).negative_slope
    return relu(layer.x, slope).op("Min", 6.0) if slope else layer.x.op("Clip", 0.0, 6.0)


@converts("PReLU")
def _prelu(layer: CaffeLayer) -> Tensor:
    return layer.x.op("PRelu", layer.constant("slopes", layer.weights[0].reshape([-1] + [1] * (layer.x.rank - 2))))


@converts("ELU")
def _elu(layer: CaffeLayer) -> Tensor:
    return layer.x.op("Elu", alpha=layer.param.elu_param.alpha)


@converts("Swish")
def _swish(layer: CaffeLayer) -> Tensor:
    return swish(layer.x, layer.param.swish_param.beta)


@converts("Mish")
def _mish(layer: CaffeLayer) -> Tensor:
    return mish(layer.x)


@converts("HardSigmoid")
def _hard_sigmoid(layer: CaffeLayer) -> Tensor:
    return layer.x.op("HardSigmoid", alpha=1 / 6, beta=0.5)


@converts("GELU")
def _gelu(layer: CaffeLayer) -> Tensor:
    x = layer.x
    if layer.param.gelu_param.approximate:
        return x * (x * (x * x).affine(0.044715, 1)).affine(2 * math.sqrt(2 / math.pi)).op("Sigmoid")
    return x * x.affine(math.sqrt(0.5)).op("Erf").affine(0.5, 0.5)


@converts("Clip")
def _clip(layer: CaffeLayer) -> Tensor:
    return layer.x.op("Clip", layer.param.clip_param.min, layer.param.clip_param.max)


@converts("Threshold")
def _threshold(layer: CaffeLayer) -> Tensor:
    return (layer.x > float(layer.param.threshold_param.threshold)).cast(FLOAT)


@converts("Power")
def _power(layer: CaffeLayer) -> Tensor:
    fields = layer.param.power_param
    base = layer.x.affine(fields.scale, fields.shift)
    return base if fields.power == 1 else base.op("Pow", float(fields.power))


@converts("Exp")
def _exp(layer: CaffeLayer) -> Tensor:
    fields = layer.param.exp_param
    return layer.x.affine(fields.scale, fields.shift).affine(_log_of(fields.base)).op("Exp")


@converts("Log")
def _log(layer: CaffeLayer) -> Tensor:
    fields = layer.param.log_param
    return layer.x.affine(fields.scale, fields.shift).op("Log").affine(1 / _log_of(fields.base))


@converts("Dropout")
def _dropout(layer: CaffeLayer) -> Tensor:
    if layer.is_training:
        raise UnexportableError("it drops values at random; remove its `phase: TRAIN`")
    fields = layer.param.dropout_param
    return layer.x.affine(1 if fields.scale_train else 1 - fields.dropout_ratio)


@converts("Softmax")
def _softmax(layer: CaffeLayer) -> Tensor:
    x, fields = layer.x, layer.param.softmax_param
    axis = x.axis(fields.axis)
    if not fields.HasField("groups"):
        return x.op("Softmax", axis=axis)
    return x.reshape(*[0] * axis, fields.groups, -1).op("Softmax", axis=-1).reshape(*x.sizes())
