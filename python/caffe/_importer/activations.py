"""Recognises activations by their values, however an exporter has spelt them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import AnyArray
from .source import Node, Source

# Curves are compared at these points. The far ones tell a function that levels off late from one that never does.
_FAR = np.geomspace(8, 1e6, 18)
_POINTS = np.concatenate([-_FAR, np.linspace(-7.1, 7.3, 89), _FAR])
_LONGEST_SPELLING = 12  # In nodes.
_erf = np.vectorize(math.erf)


def _sigmoid(x: AnyArray) -> Any:  # noqa: ANN401
    return 1 / (1 + np.exp(-x))


def _hard_sigmoid(x: AnyArray, alpha: float = 0.2, beta: float = 0.5) -> Any:  # noqa: ANN401
    return np.clip(alpha * x + beta, 0, 1)


# These take a node's inputs, and its attributes by name.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Clip": lambda x, min=None, max=None: np.clip(x, -np.inf if min is None else min, np.inf if max is None else max),
    "Div": np.divide,
    "Erf": _erf,
    "Exp": np.exp,
    "HardSigmoid": _hard_sigmoid,
    "Identity": np.positive,
    "Log": np.log,
    "Max": lambda *terms: np.max(np.broadcast_arrays(*terms), axis=0),
    "Min": lambda *terms: np.min(np.broadcast_arrays(*terms), axis=0),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pow": np.power,
    "Relu": lambda x: np.maximum(x, 0),
    "Sigmoid": _sigmoid,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Sub": np.subtract,
    "Tanh": np.tanh,
}


def _known_curves(x: AnyArray) -> list[tuple[str, dict[str, Any], AnyArray]]:
    """Returns the operator and the attributes of each activation that we have a layer for, with its values."""
    return [
        ("Relu6", {}, np.clip(x, 0, 6)),
        ("HardSigmoid", {"alpha": 1 / 6}, _hard_sigmoid(x, 1 / 6)),
        ("HardSwish", {}, x * _hard_sigmoid(x, 1 / 6)),
        ("Swish", {}, x * _sigmoid(x)),
        ("Swish", {"alpha": 1.702}, x * _sigmoid(1.702 * x)),
        ("Mish", {}, x * np.tanh(np.logaddexp(x, 0))),
        ("Gelu", {}, x * (1 + _erf(x / math.sqrt(2))) / 2),
        ("Gelu", {"approximate": "tanh"}, x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2),
    ]


def recognize_activations(source: Source) -> None:
    """Rewrites each node that computes a known function of an earlier tensor, so that it reads that tensor."""
    curves: dict[str, dict[str, AnyArray]] = {}  # A tensor's values, as a function of each one that alone decides them.

    def curves_of(node: Node) -> dict[str, AnyArray]:
        variables = {name: curves.get(name, {}) | {name: _POINTS} for name in node.inputs if name in source.variables}
        constants = {name: source.values[name] for name in node.inputs if name and name not in variables}
        if any(value.size != 1 for value in constants.values()):
            return {}
        scalars = {name: float(value.item()) for name, value in constants.items()}
        shape = source.values[node.outputs[0]].shape
        found = {}
        for root in list(next(iter(variables.values())))[-_LONGEST_SPELLING:]:
            if all(root in each for each in variables.values()) and source.values[root].shape == shape:
                operands = (variables[name][root] if name in variables else scalars.get(name) for name in node.inputs)
                found[root] = _FUNCTIONS[node.operator](*operands, **node.attributes)
        return found

    with np.errstate(all="ignore"):
        known = _known_curves(_POINTS)
        for node in source.nodes:
            if node.operator not in _FUNCTIONS or source.values[node.outputs[0]].dtype != np.float32:
                continue
            curves[node.outputs[0]] = curves_of(node)
            matches = (
                (operator, [root], attributes)
                for root, values in curves[node.outputs[0]].items()
                for operator, attributes, expected in known
                if np.allclose(values, expected, rtol=2e-6, atol=2e-6)
            )
            if match := next(matches, None):
                node.operator, node.inputs, node.attributes = match
