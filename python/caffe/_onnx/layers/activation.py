"""Layers that treat each value alone, and Softmax."""

import math

from ..graph import FLOAT, Tensor
from .site import Site, UnexportableError, converts

_OPERATORS = {"AbsVal": "Abs", "BNLL": "Softplus", "Sigmoid": "Sigmoid", "TanH": "Tanh"}


def rectify(x: Tensor, negative_slope: float) -> Tensor:
    return x.op("LeakyRelu", alpha=negative_slope) if negative_slope else x.op("Relu")


def swish(x: Tensor, beta: float = 1) -> Tensor:
    return x * x.affine(beta).op("Sigmoid")


def mish(x: Tensor) -> Tensor:
    return x * x.op("Softplus").op("Tanh")


def _log_of(base: float) -> float:
    return 1 if base == -1 else math.log(base)


@converts(*_OPERATORS)
def _plain(site: Site) -> Tensor:
    return site.x.op(_OPERATORS[site.param.type])


@converts("ReLU")
def _relu(site: Site) -> Tensor:
    return rectify(site.x, site.param.relu_param.negative_slope)


@converts("ReLU6")
def _relu6(site: Site) -> Tensor:
    slope = (site.param.relu6_param if site.param.HasField("relu6_param") else site.param.relu_param).negative_slope
    return rectify(site.x, slope).op("Min", 6.0) if slope else site.x.op("Clip", 0.0, 6.0)


@converts("PReLU")
def _prelu(site: Site) -> Tensor:
    return site.x.op("PRelu", site.constant("slopes", site.weights[0].reshape([-1] + [1] * (site.x.rank - 2))))


@converts("ELU")
def _elu(site: Site) -> Tensor:
    return site.x.op("Elu", alpha=site.param.elu_param.alpha)


@converts("Swish")
def _swish(site: Site) -> Tensor:
    return swish(site.x, site.param.swish_param.beta)


@converts("Mish")
def _mish(site: Site) -> Tensor:
    return mish(site.x)


@converts("Clip")
def _clip(site: Site) -> Tensor:
    return site.x.op("Clip", site.param.clip_param.min, site.param.clip_param.max)


@converts("Threshold")
def _threshold(site: Site) -> Tensor:
    return (site.x > float(site.param.threshold_param.threshold)).cast(FLOAT)


@converts("Power")
def _power(site: Site) -> Tensor:
    fields = site.param.power_param
    base = site.x.affine(fields.scale, fields.shift)
    return base if fields.power == 1 else base.op("Pow", float(fields.power))


@converts("Exp")
def _exp(site: Site) -> Tensor:
    fields = site.param.exp_param
    return site.x.affine(fields.scale, fields.shift).affine(_log_of(fields.base)).op("Exp")


@converts("Log")
def _log(site: Site) -> Tensor:
    fields = site.param.log_param
    return site.x.affine(fields.scale, fields.shift).op("Log").affine(1 / _log_of(fields.base))


@converts("Dropout")
def _dropout(site: Site) -> Tensor:
    if site.trains:
        raise UnexportableError("it drops values at random; remove its `phase: TRAIN`")
    fields = site.param.dropout_param
    return site.x.affine(1 if fields.scale_train else 1 - fields.dropout_ratio)


@converts("Softmax")
def _softmax(site: Site) -> Tensor:
    x, fields = site.x, site.param.softmax_param
    axis = x.axis(fields.axis)
    if not fields.HasField("groups"):
        return x.op("Softmax", axis=axis)
    return x.reshape(*[0] * axis, fields.groups, -1).op("Softmax", axis=-1).reshape(*x.sizes())
