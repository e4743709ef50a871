"""The argument that every converter takes, and the table of converters."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..._net_builder import NetBuilder
from ..._types import AnyArray, Message, Shape
from ..source import Node, Source


class UnimportableError(Exception):
    """A node has a setting that no layer of ours has."""


@dataclass(frozen=True)
class Value:
    """A tensor, as a blob whose axes may be in another order.

    A Transpose only changes that order. So a net that moves its channels last for a product, and then back, stays in
    (N, C, H, W) throughout.
    """

    blob: str
    stored_shape: Shape
    order: tuple[int, ...]  # Axis i of the tensor is axis order[i] of the blob.

    @staticmethod
    def of(blob: str, shape: Sequence[int]) -> "Value":
        return Value(blob, tuple(shape), tuple(range(len(shape))))

    @property
    def shape(self) -> Shape:
        return tuple(self.stored_shape[axis] for axis in self.order)

    @property
    def rank(self) -> int:
        return len(self.order)

    def transposed(self, permutation: Sequence[int]) -> "Value":
        return replace(self, order=tuple(self.order[axis] for axis in permutation))

    def resized(self, blob: str, shape: Shape) -> "Value":
        """Returns a tensor of that shape, in a blob whose axes are in the same order."""
        return Value(blob, tuple(shape[self.order.index(axis)] for axis in range(self.rank)), self.order)

    def stored(self, array: AnyArray) -> AnyArray:
        """Returns an array that broadcasts against the blob, given one that does against the tensor."""
        return array.reshape((1,) * (self.rank - array.ndim) + array.shape).transpose(np.argsort(self.order))


@dataclass
class Translation:
    source: Source
    builder: NetBuilder
    readers: Counter[str]  # How often each tensor is read, or is an output.
    values: dict[str, Value] = field(default_factory=dict)
    first_tensor: dict[str, str] = field(default_factory=dict)  # Several tensors can be in one blob.
    reshaped_from: dict[str, Value] = field(default_factory=dict)  # By the name of the blob.
    without_bias: dict[str, Message] = field(default_factory=dict)  # The fields of each layer that could take one.


@dataclass
class Step:
    """A node to convert."""

    translation: Translation
    node: Node
    name: str

    @property
    def source(self) -> Source:
        return self.translation.source

    @property
    def shape(self) -> Shape:
        return tuple(self.source.values[self.node.outputs[0]].shape)

    @property
    def x(self) -> Value:
        return self.value(0)

    def attribute(self, name: str, default: Any = None) -> Any:  # noqa: ANN401
        return self.node.attributes.get(name, default)

    def has(self, position: int) -> bool:
        return any(self.node.inputs[position : position + 1])

    def is_constant(self, position: int) -> bool:
        return self.source.is_constant(self.node.inputs[position])

    def constant(self, position: int) -> AnyArray:
        if not self.is_constant(position):
            raise UnimportableError(f'its input "{self.node.inputs[position]}" has to be a constant')
        return self.source.values[self.node.inputs[position]]

    def value(self, position: int) -> Value:
        if not self.is_constant(position):
            return self.translation.values[self.node.inputs[position]]
        array = self.constant(position)
        fields = {"parameter_param": {"shape": {"dim": array.shape}}, "param": [{"lr_mult": 0, "decay_mult": 0}]}
        return Value.of(self.add("Parameter", role="constant", weights=[array], **fields).name, array.shape)

    def add(self, kind: str, *bottoms: Value, role: str = "", **fields: Any) -> Message:  # noqa: ANN401
        """Adds a layer. One that only helps is named after its `role`."""
        name = f"{self.name}/{role}" if role else self.name
        return self.translation.builder.add(kind, name, *(bottom.blob for bottom in bottoms), **fields)

    def keeping_shape(self, kind: str, x: Value, *others: Value, **fields: Any) -> Value:  # noqa: ANN401
        return replace(x, blob=self.add(kind, x, *others, **fields).name)

    def giving(self, shape: Sequence[int], kind: str, *bottoms: Value, **fields: Any) -> Value:  # noqa: ANN401
        """Adds a layer that needs the axes of its bottoms in their true order."""
        return Value.of(self.add(kind, *map(self.plain, bottoms), **fields).name, shape)

    def plain(self, x: Value) -> Value:
        if list(x.order) == sorted(x.order):
            return x
        return Value.of(self.add("Permute", x, role="permute", permute_param={"order": x.order}).name, x.shape)

    def alike(self, values: Sequence[Value]) -> list[Value]:
        """Returns the values in blobs whose axes are all in one order."""
        return list(values if len({value.order for value in values}) == 1 else map(self.plain, values))

    def reshape(self, x: Value, shape: Sequence[int], role: str = "reshape") -> Value:
        """The first size follows the batch."""
        x, shape = self.plain(x), tuple(shape)
        x = self.translation.reshaped_from.get(x.blob, x) if x.shape != shape else x
        if x.shape == shape:
            return x
        if x.rank > 1 and shape == (x.shape[0], math.prod(x.shape[1:])):
            y = self.giving(shape, "Flatten", x, role=role)
        else:
            sizes = [0 if shape[:1] == x.shape[:1] else -1, *shape[1:]] if shape else []
            y = self.giving(shape, "Reshape", x, role=role, reshape_param={"shape": {"dim": sizes}})
        self.translation.reshaped_from[y.blob] = x
        return y


_Converter = TypeVar("_Converter", bound=Callable[[Step], Value | list[Value]])
CONVERTERS: dict[str, Callable[[Step], Value | list[Value]]] = {}


def converts(*operators: str) -> Callable[[_Converter], _Converter]:
    def register(converter: _Converter) -> _Converter:
        CONVERTERS.update(dict.fromkeys(operators, converter))
        return converter

    return register
