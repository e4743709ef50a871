"""An export records the layers that it had to spell out in several operators, so that an import can restore them."""

import hashlib
from collections.abc import Iterator

import onnx
from google.protobuf import text_format

from .._types import Message
from ..proto import caffe_pb2
from .layers import CONVERTERS

_LAYERS, _DIGEST = "caffe_layers", "caffe_layers_digest"


def _digest(graph: onnx.GraphProto) -> str:
    """Covers what a graph computes, and not the shapes that other tools annotate it with."""
    digest = hashlib.sha256()
    for node in graph.node:
        digest.update(repr([node.op_type, [*node.input], [*node.output]]).encode())
        for attribute in node.attribute:
            digest.update(_digest(attribute.g).encode() if attribute.HasField("g") else attribute.SerializeToString())
    for tensor in graph.initializer:
        digest.update(tensor.SerializeToString())
    return digest.hexdigest()


def _inner_messages(message: Message) -> Iterator[Message]:
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield inner
                yield from _inner_messages(inner)


def _has_text(message: Message) -> bool:
    """Text could name a file or a module, which a stranger's model must not make us open."""
    return any(field.cpp_type == field.CPPTYPE_STRING for field, _ in message.ListFields())


def record(model: onnx.ModelProto, layers: list[Message]) -> None:
    if layers:
        model.metadata_props.add(key=_LAYERS, value=str(caffe_pb2.NetParameter(layer=layers)))
        model.metadata_props.add(key=_DIGEST, value=_digest(model.graph))


def recorded_layers(model: onnx.ModelProto) -> list[Message]:
    """Returns none if the graph has been edited since, as they might then compute something else."""
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if _LAYERS not in metadata or metadata.get(_DIGEST) != _digest(model.graph):
        return []
    layers = text_format.Parse(metadata[_LAYERS], caffe_pb2.NetParameter()).layer
    return [layer for layer in layers if layer.type in CONVERTERS and not any(map(_has_text, _inner_messages(layer)))]
