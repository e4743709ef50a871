"""A builder for ONNX graphs, with arithmetic on their tensors. It uses the operators of version OPSET."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from .._names import unique
from .._types import AnyArray, Message

OPSET = 17
FLOAT, INT64, BOOL = 1, 7, 9  # ONNX's numbers for element types.

# A Python float stands for a float32 constant, and an int or a list of them for an int64 one.
Operand: TypeAlias = "Tensor | AnyArray | float | Sequence[int]"
# The size of an axis: a number if it is fixed, and otherwise an int64 vector of one element.
Size: TypeAlias = "int | Tensor"
Dimensions: TypeAlias = tuple[int | str | None, ...]


class DynamicAxisError(Exception):
    """A layer's operators need a size that is not known until the model runs."""


@dataclass
class Node:
    name: str
    operator: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    attributes: dict[str, object]


@dataclass
class Body:
    """The subgraph that a Loop or a Scan repeats. It may also read the tensors of the enclosing graph.

    `inputs` and `outputs` map each tensor to its element type.
    """

    inputs: dict[Tensor, int]
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[Tensor, int] = field(default_factory=dict)


class Graph:
    def __init__(self, name: str, reserved: Iterable[str]) -> None:
        self.name = name
        self.scope = ""  # The names of new tensors start with this.
        self.nodes: list[Node] = []
        self.constants: dict[Tensor, AnyArray] = {}
        self.inputs: dict[str, Dimensions] = {}
        self.outputs: dict[str, Dimensions] = {}
        self.states: dict[str, str] = {}  # For an input, the output that holds its value for the next run.
        self.metadata: dict[str, str] = {}
        self.compound_layers: list[Message] = []  # Those without weights or state that are more than one operator.
        self._taken = set(reserved)
        self._small_constants: dict[object, Tensor] = {}

    def tensor(self, role: str) -> Tensor:
        return Tensor(self, unique(f"{self.scope}/{role}", self._taken))

    def constant(self, value: AnyArray | float | Sequence[int], role: str = "constant") -> Tensor:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int64, order="C", copy=False)
        key = (array.dtype, array.shape, array.tobytes()) if role == "constant" and array.size <= 8 else object()
        if key not in self._small_constants:
            self._small_constants[key] = self.tensor(role)
            self.constants[self._small_constants[key]] = array
        return self._small_constants[key]

    def multi_output_op(self, count: int, operator: str, *inputs: Operand | None, **attributes: object) -> list[Tensor]:
        """Adds a node with `count` outputs."""
        tensors = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        outputs = [self.tensor(operator) for _ in range(count)]
        self.nodes.append(Node(outputs[0].name, operator, tensors, [*outputs], attributes))
        return outputs

    def op(self, operator: str, *inputs: Operand | None, **attributes: object) -> Tensor:
        return self.multi_output_op(1, operator, *inputs, **attributes)[0]

    def vector(self, sizes: Iterable[Size]) -> Tensor:
        sizes = list(sizes)
        if len(fixed := [size for size in sizes if not isinstance(size, Tensor)]) == len(sizes):
            return self.constant(fixed)
        return self.op("Concat", *(size if isinstance(size, Tensor) else [size] for size in sizes), axis=0)

    def full(self, shape: Tensor, value: float) -> Tensor:
        return self.op("Expand", value, shape)

    @contextmanager
    def body(self, *input_types: int) -> Iterator[Body]:
        """Opens the body of a Loop or a Scan. The nodes that are added within the `with` block go into that body."""
        body, outer = Body({self.tensor("step"): kind for kind in input_types}), self.nodes
        self.nodes = body.nodes
        try:
            yield body
        finally:
            self.nodes = outer


@dataclass(eq=False)
class Tensor:
    graph: Graph
    name: str
    shape: tuple[int | None, ...] | None = None  # Only blobs have a known shape. A dynamic size is None.

    __array_ufunc__ = None  # This keeps NumPy from treating a Tensor as an element of an array.

    @property
    def rank(self) -> int:
        assert self.shape is not None
        return len(self.shape)

    def axis(self, index: int) -> int:
        return index + self.rank if index < 0 else index

    def static_size(self, axis: int) -> int:
        """Returns the size of an axis, or raises DynamicAxisError if it may vary."""
        assert self.shape is not None
        if (size := self.shape[axis]) is None:
            raise DynamicAxisError(f'axis {axis} of "{self.name}" varies in size')
        return size

    def size(self, axis: int) -> Size:
        """Returns the size of an axis: a number if it is static, and otherwise a tensor that computes it."""
        assert self.shape is not None
        size = self.shape[axis]
        return self.op("Shape", start=self.axis(axis), end=self.axis(axis) + 1) if size is None else size

    def sizes(self, start: int = 0, stop: int | None = None) -> list[Size]:
        return [self.size(axis) for axis in range(self.rank)[start:stop]]

    def count(self, start: int = 0, stop: int | None = None) -> Size:
        sizes = self.sizes(start, stop)
        product: Size = math.prod(size for size in sizes if isinstance(size, int))
        for size in sizes:
            if isinstance(size, Tensor):
                product = size * product
        return product

    def op(self, operator: str, *inputs: Operand | None, **attributes: object) -> Tensor:
        return self.graph.op(operator, self, *inputs, **attributes)

    def reshape(self, *sizes: Size) -> Tensor:
        """Reshapes the tensor. As in Caffe, 0 keeps a size and -1 infers one."""
        return self.op("Reshape", self.graph.vector(sizes))

    def transpose(self, *order: int) -> Tensor:
        return self.op("Transpose", perm=list(order))

    def unsqueeze(self, *axes: int) -> Tensor:
        return self.op("Unsqueeze", axes) if axes else self

    def cast(self, element_type: int) -> Tensor:
        return self.op("Cast", to=element_type)

    def slice(self, starts: Iterable[Size], ends: Iterable[Size], axes: Sequence[int]) -> Tensor:
        return self.op("Slice", self.graph.vector(starts), self.graph.vector(ends), axes)

    def split(self, parts: int | Sequence[Size], axis: int) -> list[Tensor]:
        """Splits the tensor into a number of equal parts, or into parts of the given sizes."""
        if isinstance(parts, int):
            return [self] if parts == 1 else self.graph.multi_output_op(parts, "Split", self, axis=axis)
        return self.graph.multi_output_op(len(parts), "Split", self, self.graph.vector(parts), axis=axis)

    def reduce(self, kind: str, axes: Iterable[int], keep: bool = True) -> Tensor:
        if not (axes := list(axes)):  # ONNX would take an empty list to mean all axes.
            return self
        if kind == "Sum":
            return self.op("ReduceSum", axes, keepdims=int(keep))
        return self.op(f"Reduce{kind}", axes=axes, keepdims=int(keep))

    def affine(self, scale: float, shift: float = 0) -> Tensor:
        scaled = self if scale == 1 else self * float(scale)
        return scaled if shift == 0 else scaled + float(shift)

    def where(self, true: Operand, false: Operand) -> Tensor:
        return self.op("Where", true, false)

    def __add__(self, other: Operand) -> Tensor:
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.op("Div", other)

    def __floordiv__(self, other: int) -> Tensor:
        return self.op("Div", other)

    def __gt__(self, other: Operand) -> Tensor:
        return self.op("Greater", other)

    def __ge__(self, other: Operand) -> Tensor:
        return self.op("GreaterOrEqual", other)

    def __and__(self, other: Tensor) -> Tensor:
        return self.op("And", other)

    def __or__(self, other: Tensor) -> Tensor:
        return self.op("Or", other)

    def __invert__(self) -> Tensor:
        return self.op("Not")
