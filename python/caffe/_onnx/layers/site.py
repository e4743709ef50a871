"""What a converter is given, and the table of converters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..._types import AnyArray, Array, Message
from ...layer import TRAIN
from ..graph import AxisVariesError, Graph, Size, Tensor


class UnexportableError(Exception):
    """Says why, and what to do."""


@dataclass
class Site:
    """A layer among its tensors. Our own net has accepted its fields, and worked out its tops' shapes."""

    graph: Graph
    file: str  # Of the net.
    param: Message
    bottoms: list[Tensor]
    top_shapes: list[tuple[int | None, ...]]
    weights: list[Array]
    evaluate: Callable[[], list[Array]]  # For a layer whose tops are constants.

    @property
    def x(self) -> Tensor:
        return self.bottoms[0]

    @property
    def trains(self) -> bool:
        """A layer may state a phase of its own."""
        return bool(self.param.HasField("phase") and self.param.phase == TRAIN)

    def top_size(self, axis: int) -> int:
        if (size := self.top_shapes[0][axis]) is None:
            raise AxisVariesError(f"axis {axis} of its top varies in size")
        return size

    def constant(self, role: str, array: AnyArray) -> Tensor:
        return self.graph.constant(array, role)

    def state(self, role: str, sizes: list[Size], batch_axis: int) -> tuple[Tensor, Callable[[Tensor], None]]:
        """An optional input, of zeros, and a function that makes a tensor the output to feed it next time."""
        shape = tuple(size if isinstance(size, int) and i != batch_axis else None for i, size in enumerate(sizes))
        start = self.constant(role, np.zeros([size or 1 for size in shape], np.float32))
        self.graph.inputs[start.name] = shape

        def carry(end: Tensor) -> None:
            output = end.op("Identity")
            output.name = self.graph.states[start.name] = self.graph.tensor(f"{role}_next").name
            self.graph.outputs[output.name] = shape

        return start.op("Expand", self.graph.vector(sizes)), carry


_Converter = TypeVar("_Converter", bound=Callable[[Site], Tensor | list[Tensor]])
CONVERTERS: dict[str, Callable[[Site], Tensor | list[Tensor]]] = {}


def converts(*types: str) -> Callable[[_Converter], _Converter]:
    def register(converter: _Converter) -> _Converter:
        CONVERTERS.update(dict.fromkeys(types, converter))
        return converter

    return register
