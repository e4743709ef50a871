"""Activations, sums, products of elements, normalisations and reductions."""

import functools
import math
from typing import Any

import numpy as np

from ..._types import AnyArray
from ..patterns import reduced_axes
from .step import Step, UnimportableError, Value, converts

_LAYERS = {"Abs": "AbsVal", "Relu6": "ReLU6", "Softplus": "BNLL", "Tanh": "TanH"}
_LAYERS |= {name: name for name in ("Exp", "HardSwish", "Log", "Mish", "Sigmoid")}
_LARGEST = float(np.finfo(np.float32).max)


def _power(step: Step, x: Value, role: str = "", **fields: float) -> Value:
    return step.keeping_shape("Power", x, role=role, power_param=fields)


def _scalar(step: Step, position: int) -> float:
    if (array := step.constant(position)).size != 1:
        raise UnimportableError(f'its input "{step.node.inputs[position]}" has to be one number')
    return float(array.item())


@converts(*_LAYERS)
def _plain(step: Step) -> Value:
    return step.keeping_shape(_LAYERS[step.node.operator], step.x)


@converts("Relu", "LeakyRelu")
def _relu(step: Step) -> Value:
    fields = {"negative_slope": step.attribute("alpha", 0.01)} if step.node.operator == "LeakyRelu" else None
    return step.keeping_shape("ReLU", step.x, relu_param=fields)


@converts("PRelu")
def _prelu(step: Step) -> Value:
    x = step.plain(step.x)
    slopes = x.stored(step.constant(1))
    if slopes.size not in (1, *slopes.shape[1:2]):
        raise UnimportableError("its slopes differ along another axis than the channels")
    return step.keeping_shape("PReLU", x, weights=[slopes], prelu_param={"channel_shared": slopes.size == 1})


@converts("Elu")
def _elu(step: Step) -> Value:
    return step.keeping_shape("ELU", step.x, elu_param={"alpha": step.attribute("alpha", 1)})


@converts("Swish")
def _swish(step: Step) -> Value:
    beta = step.attribute("alpha", 1)
    return step.keeping_shape("Swish", step.x, swish_param=None if beta == 1 else {"beta": beta})


@converts("Gelu")
def _gelu(step: Step) -> Value:
    fields = {"approximate": True} if step.attribute("approximate") == "tanh" else None
    return step.keeping_shape("GELU", step.x, gelu_param=fields)


@converts("HardSigmoid")
def _hard_sigmoid(step: Step) -> Value:
    slope, shift = 6 * step.attribute("alpha", 0.2), 6 * step.attribute("beta", 0.5) - 3
    is_ours = math.isclose(slope, 1, rel_tol=1e-6) and shift == 0
    return step.keeping_shape(
        "HardSigmoid", step.x if is_ours else _power(step, step.x, "slope", scale=slope, shift=shift)
    )


def _clip(step: Step, x: Value, low: float, high: float) -> Value:
    return step.keeping_shape("Clip", x, clip_param={"min": max(low, -_LARGEST), "max": min(high, _LARGEST)})


@converts("Clip")
def _clip_node(step: Step) -> Value:
    low = _scalar(step, 1) if step.has(1) else step.attribute("min", -math.inf)
    return _clip(step, step.x, low, _scalar(step, 2) if step.has(2) else step.attribute("max", math.inf))


@converts("Greater")
def _threshold(step: Step) -> Value:
    return step.keeping_shape("Threshold", step.x, threshold_param={"threshold": _scalar(step, 1)})


@converts("Pow", "Sqrt", "Reciprocal", "Neg")
def _powers(step: Step) -> Value:
    fixed = {"Sqrt": {"power": 0.5}, "Reciprocal": {"power": -1.0}, "Neg": {"scale": -1.0}}
    return _power(step, step.x, "", **fixed.get(step.node.operator) or {"power": _scalar(step, 1)})


@converts("Softmax", "LogSoftmax")
def _softmax(step: Step) -> Value:
    x = step.x
    axis = step.attribute("axis", -1 if step.source.opset >= 13 else 1) % x.rank
    if step.source.opset < 13 and math.prod(x.shape[axis + 1 :]) > 1:  # Those normalise all the later axes together.
        y = step.keeping_shape("Softmax", step.plain(x), softmax_param={"axis": axis, "groups": 1})
    else:
        y = step.keeping_shape("Softmax", x, softmax_param=None if x.order[axis] == 1 else {"axis": x.order[axis]})
    if step.node.operator == "Softmax":
        return y
    return step.keeping_shape("Log", y, role="log", log_param={"shift": float(np.finfo(np.float32).tiny)})


def _lined_up(x: Value, *arrays: AnyArray) -> tuple[dict[str, Any], list[AnyArray]]:
    """Returns the fields of a Scale or a Bias that applies these arrays to x, and the arrays as its weights."""
    stored = np.broadcast_arrays(*map(x.stored, arrays))
    varying = [axis for axis, size in enumerate(stored[0].shape) if size > 1]
    first, end = (varying[0], varying[-1] + 1) if varying else (0, 0)
    shape = [size if first <= axis < end else 1 for axis, size in enumerate(x.stored_shape)]
    fields = {} if (first, end) == (1, 2) else {"axis": first, "num_axes": end - first}
    return fields, [np.broadcast_to(array, shape) for array in stored]


def scale(step: Step, x: Value, factors: AnyArray, bias: AnyArray | None = None, role: str = "") -> Value:
    fields, weights = _lined_up(x, *([factors] if bias is None else [factors, bias]))
    layer = step.add("Scale", x, role=role, weights=weights, scale_param=fields | {"bias_term": bias is not None})
    if bias is None and not fields:
        step.translation.without_bias[layer.name] = layer.scale_param
    return x.resized(layer.name, x.shape)


def _shift(step: Step, x: Value, terms: AnyArray, tensor: str) -> Value:
    """The terms become the bias of the layer that wrote x, if it has none and nothing else reads its top."""
    fields, weights = _lined_up(x, terms)
    translation = step.translation
    is_private = translation.readers[tensor] == 1 and translation.first_tensor.get(x.blob) == tensor
    if fields or not is_private or x.blob not in translation.without_bias:
        return step.keeping_shape("Bias", x, weights=weights, bias_param=fields or None)
    translation.without_bias.pop(x.blob).bias_term = True
    translation.builder.weights[x.blob] += weights
    return x


def _combine(step: Step, operation: str, first: Value, second: Value) -> Value:
    """Adds or multiplies two blobs."""
    if first.shape != step.shape:
        first, second = second, first
    first, second = step.alike([first, second])
    fields = None if operation == "SUM" else {"operation": operation}
    if first.shape == second.shape:
        return step.keeping_shape("Eltwise", first, second, eltwise_param=fields)
    whole, gate = first.stored_shape, second.stored_shape
    if operation == "PROD" and first.shape == step.shape and gate == whole[:2] + (1,) * (first.rank - 2):
        flat = step.reshape(Value.of(second.blob, gate), gate[:2], role="gate")
        return step.keeping_shape("Scale", first, flat, scale_param={"axis": 0})
    return step.giving(step.shape, "BroadcastEltwise", first, second, eltwise_param=fields)


@converts("Add", "Sub", "Mul", "Div")
def _binary(step: Step) -> Value:
    operator = step.node.operator
    if step.source.values[step.node.outputs[0]].dtype.kind != "f":
        raise UnimportableError("it computes with integers")
    adds, inverts = operator in ("Add", "Sub"), operator in ("Sub", "Div")

    def operand(position: int) -> Value:
        value = step.value(position)
        if position == 0 or not inverts:
            return value
        return _power(step, value, "inverse", **{"scale" if adds else "power": -1})

    constant = next((position for position in (0, 1) if step.is_constant(position)), None)
    if constant is None and operator == "Sub" and step.x.shape == step.value(1).shape:
        return step.keeping_shape("Eltwise", *step.alike([step.x, step.value(1)]), eltwise_param={"coeff": [1, -1]})
    if constant is None or step.value(1 - constant).shape != step.shape:
        return _combine(step, "SUM" if adds else "PROD", operand(0), operand(1))
    x, array = operand(1 - constant), step.constant(constant)
    if constant == 1 and inverts:
        array = -array if adds else 1 / array
    if array.size == 1:
        return _power(step, x, "", **{"shift" if adds else "scale": float(array.item())})
    return _shift(step, x, array, step.node.inputs[1 - constant]) if adds else scale(step, x, array)


@converts("Sum")
def _sum(step: Step) -> Value:
    return functools.reduce(functools.partial(_combine, step, "SUM"), map(step.value, range(len(step.node.inputs))))


@converts("Max", "Min")
def _extreme(step: Step) -> Value:
    count, is_max = len(step.node.inputs), step.node.operator == "Max"
    if count == 1:
        return step.x
    if count == 2 and step.is_constant(1) and step.constant(1).size == 1:
        return _clip(step, step.x, *((_scalar(step, 1), math.inf) if is_max else (-math.inf, _scalar(step, 1))))
    values = step.alike([step.value(position) for position in range(count)])
    if any(value.shape != step.shape for value in values):
        raise UnimportableError("its inputs differ in shape")
    values = values if is_max else [_power(step, value, "negative", scale=-1) for value in values]
    largest = step.keeping_shape("Eltwise", *values, eltwise_param={"operation": "MAX"})
    return largest if is_max else _power(step, largest, "negative", scale=-1)


def _by_channel(array: AnyArray, x: Value) -> AnyArray:
    return array.reshape([-1] + [1] * (x.rank - 2))


@converts("BatchNormalization")
def _batch_norm(step: Step) -> Value:
    if step.attribute("training_mode") or any(step.node.outputs[1:]):
        raise UnimportableError("it is in training mode; export the model for inference")
    gain, bias, mean, variance = map(step.constant, range(1, 5))
    fields = {"eps": step.attribute("epsilon", 1e-5), "moving_average_fraction": step.attribute("momentum", 0.9)}
    y = step.keeping_shape(
        "BatchNorm", step.plain(step.x), weights=[mean, variance, np.ones(1)], batch_norm_param=fields
    )
    if step.source.is_our_export and (gain == 1).all() and not bias.any():  # The net's own Scale follows.
        return y
    return scale(step, y, _by_channel(gain, y), _by_channel(bias, y), role="scale")


def _normalize(step: Step, x: Value, first: int, end: int) -> Value:
    """Normalises the axes from `first` up to `end` together."""
    eps = step.attribute("epsilon", 1e-5)
    if end - first == 1:
        return step.keeping_shape("LayerNorm", x, layer_norm_param={"axis": x.order[first], "eps": eps})
    lines = step.reshape(x, (*x.shape[:first], math.prod(x.shape[first:])))
    return step.reshape(_normalize(step, lines, first, first + 1), x.shape)


@converts("LayerNorm", "LayerNormalization", "InstanceNormalization")
def _layer_norm(step: Step) -> Value:
    x, axis = step.x, step.attribute("axis", -1) % step.x.rank
    if step.node.operator == "LayerNorm":
        return _normalize(step, x, axis, axis + 1)
    gain, bias = step.constant(1), step.constant(2) if step.has(2) else None
    if step.node.operator == "InstanceNormalization":
        axis, gain, bias = 2, _by_channel(gain, x), _by_channel(step.constant(2), x)
    return scale(step, _normalize(step, x, axis, x.rank), gain, bias, role="scale")


@converts("LRN")
def _lrn(step: Step) -> Value:
    fields = {"local_size": step.attribute("size"), "k": step.attribute("bias", 1)}
    fields |= {"alpha": step.attribute("alpha", 1e-4), "beta": step.attribute("beta", 0.75)}
    return step.giving(step.shape, "LRN", step.x, lrn_param=fields)


def _reduce(step: Step, kind: str, axes: list[int]) -> Value:
    x = step.x
    kept = [axis for axis in range(x.rank) if axis not in axes]
    if kind in ("Mean", "Max") and x.rank == 4 and sorted(x.order[axis] for axis in kept) == [0, 1]:
        layer = step.add(
            "Pooling", x, pooling_param={"pool": "AVE" if kind == "Mean" else "MAX", "global_pooling": True}
        )
        y = Value(layer.name, (*x.stored_shape[:2], 1, 1), x.order)
        return y if y.shape == step.shape else step.reshape(y.transposed(kept + axes), step.shape)
    shape = [x.shape[axis] for axis in kept]
    lines = step.reshape(x.transposed(kept + axes), [*shape, math.prod(x.shape[axis] for axis in axes)])
    if kind == "Max":
        y = step.giving([*shape, 1], "ArgMax", lines, argmax_param={"axis": len(kept), "out_max_val": True})
    else:
        operation = {"Mean": "MEAN", "Sum": "SUM", "L1": "ASUM", "L2": "SUMSQ", "SumSquare": "SUMSQ"}[kind]
        y = step.giving(shape, "Reduction", lines, reduction_param={"axis": len(kept), "operation": operation})
    return step.reshape(_power(step, y, "root", power=0.5) if kind == "L2" else y, step.shape)


@converts("ReduceMean", "ReduceSum", "ReduceMax", "ReduceL1", "ReduceL2", "ReduceSumSquare")
def _reduction(step: Step) -> Value:
    return _reduce(step, step.node.operator.removeprefix("Reduce"), reduced_axes(step.source, step.node))


@converts("GlobalAveragePool", "GlobalMaxPool")
def _global_pooling(step: Step) -> Value:
    return _reduce(step, "Max" if step.node.operator == "GlobalMaxPool" else "Mean", list(range(2, step.x.rank)))


@converts("ArgMax")
def _argmax(step: Step) -> Value:
    x, axis = step.x, step.attribute("axis", 0) % step.x.rank
    shape = [1 if each == axis else size for each, size in enumerate(x.shape)]
    if step.attribute("select_last_index"):
        return step.reshape(step.giving(shape, "ArgMax", x, argmax_param={"axis": axis}), step.shape)
    # Our layer gives a tie to the later index, so it searches backwards.
    backwards = step.giving(x.shape, "Reverse", x, role="reverse", reverse_param={"axis": [axis]})
    from_end = step.giving(shape, "ArgMax", backwards, argmax_param={"axis": axis})
    return step.reshape(_power(step, from_end, "index", scale=-1, shift=x.shape[axis] - 1), step.shape)
