"""A net's layers as messages, for the tools that choose among them and rewrite them before they build a net."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _native
from ._types import FilePath, as_path
from .error import Error
from .layer import TRAIN
from .proto import caffe_pb2

Message: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


@dataclass(eq=False)
class Declared:
    param: Message
    index: int  # Of the file's layer that it is, or stands for.

    def copy(self) -> Declared:
        return Declared(copy.deepcopy(self.param), self.index)

    @property
    def is_source(self) -> bool:
        """An Input or a data layer."""
        return bool(self.param.top) and not self.param.bottom and self.param.type != "Parameter"

    def as_input(self, top: str, shape: Sequence[int]) -> Declared:
        shapes = {"shape": [{"dim": shape}]}
        param = caffe_pb2.LayerParameter(name=self.param.name, type="Input", top=[top], input_param=shapes)
        return Declared(param, self.index)


def _matches(rule: Message, phase: int, level: int, stages: Collection[str]) -> bool:
    return (
        (not rule.HasField("phase") or rule.phase == phase)
        and (not rule.HasField("min_level") or level >= rule.min_level)
        and (not rule.HasField("max_level") or level <= rule.max_level)
        and all(stage in stages for stage in rule.stage)
        and not any(stage in stages for stage in rule.not_stage)
    )


class Definition:
    """A prototxt, a Darknet cfg or a NetParameter, in the current syntax."""

    def __init__(self, source: FilePath | Message, detections_above: float | None = None) -> None:
        """With `detections_above`, a YOLO gains the layers that turn its heads into boxes."""
        if hasattr(source, "SerializeToString"):
            self.file, self._native = "", _native.Definition.from_message(source.SerializeToString())
        else:
            self.file = as_path(source)
            self._native = _native.Definition.read(self.file)
        self.own_outputs: list[str] = []  # The heads, which those layers would otherwise hide.
        if detections_above is not None:
            own = len(self._message().layer)
            self._native.add_detections(detections_above)
            self.own_outputs = [layer.bottom[0] for layer in self._message().layer[own:] if layer.type == "YoloBoxes"]
        self.param = self._message()
        self.layers = [Declared(param, index) for index, param in enumerate(self.param.layer)]
        for layer in self.layers:
            if any(isinstance(name, bytes) for name in (layer.param.name, *layer.param.bottom, *layer.param.top)):
                raise self.error(layer, "it has a name that is not UTF-8; save the file in that encoding")

    def _message(self) -> Message:
        return caffe_pb2.NetParameter.FromString(self._native.to_message())

    def select(self, phase: int, level: int | None = None, stages: Iterable[str] = ()) -> list[Declared]:
        """Copies of the layers that their rules admit, without the rules."""
        state = (phase, self.param.state.level if level is None else level, {*self.param.state.stage, *stages})
        chosen = []
        for layer in self.layers:
            include, exclude = layer.param.include, layer.param.exclude
            if include and exclude:
                raise self.error(layer, "it has both include and exclude rules; keep one kind")
            if any(_matches(rule, *state) for rule in include or exclude) == bool(include):
                chosen.append(layer.copy())
                del chosen[-1].param.include[:], chosen[-1].param.exclude[:]
        return chosen

    def build(self, layers: Iterable[Declared], phase: int) -> _native.Net:
        return self._native.build([(layer.index, layer.param.SerializeToString()) for layer in layers], phase == TRAIN)

    def line(self, layer: Declared) -> int:
        return self._native.line(layer.index)

    def error(self, layer: Declared | None, problem: str) -> Error:
        """In the form of the library's own."""
        line, name = (self.line(layer), str(layer.param.name)) if layer else (0, "")
        place = f"{self.file}:{line}" if line else self.file
        culprit = f'layer "{name}" ({layer.param.type})' if layer else ""
        return Error(": ".join(filter(None, [place, culprit, problem])), self.file, line, name)

    def check_sources(self, names: Iterable[str], layers: Iterable[Declared]) -> None:
        known = [top for layer in layers if layer.is_source for top in layer.param.top]
        for name in names:
            if name not in known:
                remedy = _native.did_you_mean(name, known) or f"; it has {quoted(known) or 'none'}"
                raise self.error(None, f'the net has no input "{name}"{remedy}')

    def source_shapes(self, source: Declared, phase: int, stated: Mapping[str, Shape]) -> dict[str, Shape]:
        """Of its tops. A data layer has to open its data for that, unless any is stated: then it gives only those."""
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


def quoted(names: Iterable[str], most: int = 6) -> str:
    names = [f'"{name}"' for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def shapes_of(net: _native.Net) -> dict[str, Shape]:
    return {name: tuple(blob.shape()) for name, blob, _ in net.blobs() if blob}


def unique(name: str, taken: set[str]) -> str:
    """That name, with a number if need be. It is then taken too."""
    candidate, number = name, 1
    while not candidate or candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate


def undo_in_place(layers: Sequence[Declared]) -> None:
    """Gives every write a blob of its own. A name stays with its last write, or with the source that first wrote it."""
    taken = {top for layer in layers for top in layer.param.top}
    sourced = {top for layer in layers if layer.is_source for top in layer.param.top}
    last_in_place = {top: layer for layer in layers for top in layer.param.top if top in layer.param.bottom}
    current: dict[str, str] = {}
    for layer in layers:
        bottoms = [current.get(bottom, bottom) for bottom in layer.param.bottom]
        for i, top in enumerate(layer.param.top):
            keeps_name = layer.is_source if top in sourced else last_in_place.get(top) is layer
            if top in current and top not in layer.param.bottom:  # Written twice, which the net is to refuse.
                layer.param.top[i] = current[top]
            elif top in last_in_place:
                current[top] = layer.param.top[i] = top if keeps_name else unique(f"{top}/{layer.param.name}", taken)
        layer.param.bottom[:] = bottoms


def without(
    layers: Iterable[Declared], unwanted: Callable[[Declared], bool], lost: Iterable[str] = ()
) -> list[Declared]:
    """Leaves out the unwanted layers, and all that depend on them or on the `lost` blobs."""
    lost, kept = set(lost), []
    for layer in layers:
        if unwanted(layer) or not lost.isdisjoint(layer.param.bottom):
            lost.update(layer.param.top)
        else:
            kept.append(layer)
    return kept


def clear_fillers(layer: Declared) -> None:
    """For a net whose parameters do not matter: drawing them would take most of the time."""
    for field, fields in layer.param.ListFields():
        if field.name.endswith("_param") and "weight_filler" in fields.DESCRIPTOR.fields_by_name:
            fields.ClearField("weight_filler")
