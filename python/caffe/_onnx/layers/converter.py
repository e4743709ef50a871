"""The argument that every converter takes, and the table of converters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..._types import AnyArray, Array, Message
from ...layer import TRAIN
from ..graph import DynamicAxisError, Graph, Size, Tensor


class UnexportableError(Exception):
    """A layer has a setting that ONNX cannot express. The message gives the reason and a remedy."""


@dataclass
class CaffeLayer:
    """A layer to convert. The library has already validated its fields, and computed the shapes of its tops."""

    graph: Graph
    file: str  # The file that declares the net.
    param: Message
    bottoms: list[Tensor]
    top_shapes: list[tuple[int | None, ...]]
    weights: list[Array]
    evaluate: Callable[[], list[Array]]  # This computes the tops of a layer whose tops are constant.

    @property
    def x(self) -> Tensor:
        return self.bottoms[0]

    @property
    def is_training(self) -> bool:
        """Whether the layer states `phase: TRAIN`, which applies even in the TEST net."""
        return bool(self.param.HasField("phase") and self.param.phase == TRAIN)

    def top_size(self, axis: int) -> int:
        if (size := self.top_shapes[0][axis]) is None:
            raise DynamicAxisError(f"axis {axis} of its top varies in size")
        return size

    def constant(self, role: str, array: AnyArray) -> Tensor:
        return self.graph.constant(array, role)

    def state(self, role: str, sizes: list[Size], batch_axis: int) -> tuple[Tensor, Callable[[Tensor], None]]:
        """Adds a recurrent state, as an optional input that defaults to zeros.

        Returns the initial state, and a function that takes the final state and makes it an output of the model.
        """
        shape = tuple(size if isinstance(size, int) and i != batch_axis else None for i, size in enumerate(sizes))
        start = self.constant(role, np.zeros([size or 1 for size in shape], np.float32))
        self.graph.inputs[start.name] = shape

        def carry(end: Tensor) -> None:
            output = end.op("Identity")
            output.name = self.graph.states[start.name] = self.graph.tensor(f"{role}_next").name
            self.graph.outputs[output.name] = shape

        return start.op("Expand", self.graph.vector(sizes)), carry


_Converter = TypeVar("_Converter", bound=Callable[[CaffeLayer], Tensor | list[Tensor]])
CONVERTERS: dict[str, Callable[[CaffeLayer], Tensor | list[Tensor]]] = {}


def converts(*types: str) -> Callable[[_Converter], _Converter]:
    def register(converter: _Converter) -> _Converter:
        CONVERTERS.update(dict.fromkeys(types, converter))
        return converter

    return register
