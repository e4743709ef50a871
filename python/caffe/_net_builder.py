"""Collects layers with their weights, and writes them as a prototxt that reads like a hand-written one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from google.protobuf import text_format

from ._definition import Definition
from ._names import unique
from ._pass_lock import PassLock
from ._types import AnyArray, Message, Shape
from .layer import TEST
from .net import Net
from .proto import caffe_pb2

_WIDTH = 120
_IN_PLACE = {
    "BatchNorm",
    "Bias",
    "Clip",
    "ELU",
    "GELU",
    "HardSigmoid",
    "HardSwish",
    "LayerNorm",
    "Mish",
    "ReLU",
    "ReLU6",
}
_IN_PLACE |= {"Scale", "Sigmoid", "Swish", "TanH"}


def _field_lines(message: Message) -> list[str]:
    """Returns each field of a message on a line, with nested messages in braces."""
    lines = []
    for field, value in message.ListFields():
        alone = type(message)(**{field.name: value})
        text = text_format.MessageToString(alone, as_one_line=True, as_utf8=True, use_short_repeated_primitives=True)
        lines.append(
            re.sub(r': \[([^,"]+?)\]', r": \1", text) if field.message_type else text
        )  # One value needs no brackets.
    return lines


def to_prototxt(net: Message, comment: str) -> bytes:
    """A short layer takes one line. A longer one has a line for its name and blobs, and one for each other field."""
    lines = [f"# {line}" for line in comment.splitlines()]
    lines += [*_field_lines(caffe_pb2.NetParameter(name=net.name)), ""]
    for layer in net.layer:
        fields = _field_lines(layer)
        if len(whole := f"layer {{ {' '.join(fields)} }}") <= _WIDTH:
            lines.append(whole)
            continue
        wiring = [line for line in fields if line.startswith(("name:", "type:", "bottom:", "top:"))]
        groups = [" ".join(wiring), *(line for line in fields if line not in wiring)]
        lines += ["layer {", *(f"  {group}" for group in groups), "}"]
    return "\n".join([*lines, ""]).encode()


class NetBuilder:
    """Unless it is given other tops, a layer has one, with its own name."""

    def __init__(self, name: str, reserved: Iterable[str] = ()) -> None:
        self.name = name
        self.layers: list[Message] = []
        self.weights: dict[str, list[AnyArray]] = {}
        self._taken = set(reserved)

    def unique(self, name: str) -> str:
        return unique(name, self._taken)

    def add(self, kind: str, name: str, *bottoms: str, weights: Sequence[AnyArray] = (), **fields: Any) -> Message:  # noqa: ANN401
        name = self.unique(name)
        layer = caffe_pb2.LayerParameter(name=name, type=kind, bottom=bottoms, **{"top": [name]} | fields)
        self.layers.append(layer)
        self.weights[name] = list(weights)
        return layer

    def add_input(self, name: str, shape: Shape) -> None:
        self._taken.discard(name)
        self.add("Input", name, input_param={"shape": [{"dim": shape}]})

    def keep_only(self, outputs: Iterable[str]) -> None:
        """Drops the layers that the outputs do not depend on, and silences other blobs that nothing reads."""
        read, kept = set(outputs), []
        for layer in reversed(self.layers):
            if layer.type == "Input" or not read.isdisjoint(layer.top):
                kept.append(layer)
                read.update(layer.bottom)
        self.layers = kept[::-1]
        if unread := [top for layer in self.layers for top in layer.top if top not in read]:
            self.add("Silence", "unused", *unread, top=[])

    def in_place_names(self, outputs: Iterable[str]) -> dict[str, str]:
        """Returns the renaming by which activations and normalisations overwrite a bottom that nothing else needs."""
        readers = Counter([*outputs, *(bottom for layer in self.layers for bottom in layer.bottom)])
        inputs = {layer.name for layer in self.layers if not layer.bottom}
        names: dict[str, str] = {}
        for layer in self.layers:
            if (
                layer.type in _IN_PLACE
                and len(layer.bottom) == 1
                and readers[bottom := layer.bottom[0]] == 1
                and bottom not in inputs
            ):
                names[layer.top[0]] = names.get(bottom, bottom)
        return names

    def rename(self, names: Mapping[str, str]) -> None:
        for layer in self.layers:
            layer.bottom[:] = [names.get(blob, blob) for blob in layer.bottom]
            layer.top[:] = [names.get(blob, blob) for blob in layer.top]

    def message(self) -> Message:
        return caffe_pb2.NetParameter(name=self.name, layer=self.layers)

    def build(self) -> Net:
        """Returns the TEST net, with its weights."""
        definition = Definition(self.message())
        net = Net._of_native(definition.build(definition.layers, TEST), PassLock())
        for name, blobs in net.params.items():
            for blob, array in zip(blobs, self.weights[name], strict=True):
                blob.data[...] = array.reshape(blob.shape)
        return net
