"""A net's definition as the library reads and resolves it, for the tools that rewrite it before they build a net."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import _native
from ._names import quoted
from ._types import FilePath, Message, Shape, as_integer, as_path
from .error import Error
from .layer import TRAIN
from .proto import caffe_pb2


@dataclass(eq=False)
class DeclaredLayer:
    param: Message
    index: int  # The position in the file of this layer, or of the layer that it replaces.

    def copy(self) -> DeclaredLayer:
        return DeclaredLayer(copy.deepcopy(self.param), self.index)

    @property
    def is_source(self) -> bool:
        """Whether this is an Input layer or a data layer."""
        is_constant = self.param.type in ("ContinuationIndicator", "Parameter")
        return bool(self.param.top) and not self.param.bottom and not is_constant

    def as_input(self, top: str, shape: Sequence[int]) -> DeclaredLayer:
        """Returns an Input layer that supplies one of this layer's tops."""
        shapes = {"shape": [{"dim": shape}]}
        param = caffe_pb2.LayerParameter(name=self.param.name, type="Input", top=[top], input_param=shapes)
        return DeclaredLayer(param, self.index)


class Top(NamedTuple):
    """One top of one layer."""

    layer: DeclaredLayer
    position: int


@dataclass
class ResolvedLayer:
    """A layer with its connections in one phase. src/framework/net/graph/resolve.hpp describes the members."""

    layer: DeclaredLayer
    producers: list[Top | None]
    overwritten: list[Top | None]

    @property
    def overwritten_in_place(self) -> set[Top]:
        """The tops that this layer both reads and overwrites."""
        return {top for top in {*self.producers} & {*self.overwritten} if top}


class Definition:
    """A prototxt, a Darknet cfg, an MXNet symbol or a NetParameter, upgraded to the current syntax."""

    def __init__(self, source: FilePath | Message, detection_threshold: float | None = None) -> None:
        """If a `detection_threshold` is given, a YOLO gains the layers that turn its heads into detections."""
        if hasattr(source, "SerializeToString"):
            self.file, self._native = "", _native.Definition.from_message(source.SerializeToString())
        else:
            self.file = as_path(source)
            self._native = _native.Definition.read(self.file)
        self.yolo_heads: list[str] = []  # These blobs remain outputs, although the added layers read them.
        if detection_threshold is not None:
            layer_count = len(self._message().layer)
            self._native.add_detections(detection_threshold)
            added = self._message().layer[layer_count:]
            self.yolo_heads = [layer.bottom[0] for layer in added if layer.type in ("YoloBoxes", "YoloV1Boxes")]
        self.param = self._message()
        self.layers = [DeclaredLayer(param, index) for index, param in enumerate(self.param.layer)]
        for layer in self.layers:
            if any(isinstance(name, bytes) for name in (layer.param.name, *layer.param.bottom, *layer.param.top)):
                raise self.error(layer, "it has a name that is not UTF-8; save the file in that encoding")

    def _message(self) -> Message:
        return caffe_pb2.NetParameter.FromString(self._native.to_message())

    def resolve(self, phase: int, level: int | None = None, stages: Sequence[str] = ()) -> list[ResolvedLayer]:
        """Returns the layers that a net of this phase, level and stages has, connected as that net connects them."""
        level = None if level is None else as_integer("the level", level, bits=32)
        resolved = self._native.resolve(phase == TRAIN, level, stages)
        layers = [self.layers[index] for index, _, _ in resolved]

        def as_tops(pairs: Iterable[tuple[int, int] | None]) -> list[Top | None]:
            return [Top(layers[pair[0]], pair[1]) if pair else None for pair in pairs]

        return [
            ResolvedLayer(self.layers[index], as_tops(producers), as_tops(overwritten))
            for index, producers, overwritten in resolved
        ]

    def build(
        self, layers: Iterable[DeclaredLayer], phase: int, precision: str = "fp32", keep: Sequence[str] | None = None
    ) -> _native.Net:
        """Builds a forward-only net from rewritten layers. Its errors name the lines of the original layers."""
        messages = [(layer.index, layer.param.SerializeToString()) for layer in layers]
        return self._native.build(messages, phase == TRAIN, precision, keep)

    def error(self, layer: DeclaredLayer | None, problem: str) -> Error:
        """Returns an Error that names the file, the line and the layer, as the library's errors do."""
        line, name = (self._native.line(layer.index), str(layer.param.name)) if layer else (0, "")
        place = f"{self.file}:{line}" if line else self.file
        subject = f'layer "{name}" ({layer.param.type})' if layer else ""
        return Error(": ".join(filter(None, [place, subject, problem])), self.file, line, name)

    def check_input_names(self, names: Iterable[str], layers: Iterable[DeclaredLayer]) -> None:
        """Raises an Error unless every name is a top of an Input layer or a data layer."""
        known = [top for layer in layers if layer.is_source for top in layer.param.top]
        for name in names:
            if name not in known:
                remedy = _native.did_you_mean(name, known) or f"; it has {quoted(known) or 'none'}"
                raise self.error(None, f'the net has no input "{name}"{remedy}')

    def source_shapes(self, source: DeclaredLayer, phase: int, stated: Mapping[str, Shape]) -> dict[str, Shape]:
        """Returns the shapes of the tops of an Input layer or a data layer.

        A data layer has to open its data to know them. If the user has stated the shape of any of its tops, the data
        is left alone, and only the stated shapes are returned.
        """
        given = {top: stated[top] for top in source.param.top if top in stated}
        if given and source.param.type != "Input":
            return given
        remedy = f"state the shape, as in --shape {source.param.top[0]}=1x3x224x224"
        if source.param.type == "Python":
            raise self.error(source, f"only its code knows what it gives; {remedy}")
        if source.param.type == "Input" and not source.param.input_param.shape:
            if not given:
                raise self.error(source, f"it declares no shape; {remedy}")
            return given
        try:
            return shapes_of(self.build([source], phase)) | given
        except Error as error:
            if source.param.type == "Input":
                raise
            raise Error(f"{error}. To do without the data, {remedy}", error.file, error.line, error.layer) from None


def shapes_of(net: _native.Net) -> dict[str, Shape]:
    return {name: tuple(blob.shape()) for name, blob, _ in net.blobs() if blob}
