"""Turns a deployment's layers into a graph, one converter at a time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .._definition import DeclaredLayer
from .._names import quoted
from .axes import DynamicSize, dimensions, find_dynamic_sizes
from .graph import Dimensions, DynamicAxisError, Graph, Tensor
from .layers import CONVERTERS, CaffeLayer, UnexportableError
from .pixels import PixelInput
from .reference import Reference


@dataclass
class Translation:
    graph: Graph
    dynamic_sizes: list[DynamicSize]
    notes: list[str]
    pixels: PixelInput | None


def _static_only(shape: Dimensions) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in shape)


def _convert(layer: DeclaredLayer, caffe_layer: CaffeLayer) -> list[Tensor]:
    """Adds the nodes of one layer. Returns its tops, which are given the names of their blobs."""
    graph = caffe_layer.graph
    graph.scope, first_node, states = layer.param.name, len(graph.nodes), len(graph.states)
    result = CONVERTERS[layer.param.type](caffe_layer)
    nameless = {tensor for node in graph.nodes[first_node:] for tensor in node.outputs}
    tops = []
    for name, shape, tensor in zip(
        layer.param.top, caffe_layer.top_shapes, result if isinstance(result, list) else [result], strict=True
    ):
        top = tensor if tensor in nameless else tensor.op("Identity")
        nameless.discard(top)
        top.name, top.shape = name, shape
        tops.append(top)
    if len(graph.nodes) > first_node + 1 and not caffe_layer.weights and len(graph.states) == states:
        recorded = layer.copy().param
        recorded.bottom[:] = [bottom.name for bottom in caffe_layer.bottoms]
        for rules in ("include", "exclude"):
            recorded.ClearField(rules)
        graph.compound_layers.append(recorded)
    return tops


def _build(reference: Reference, dynamic: list[DynamicSize], pixels: PixelInput | None) -> Graph:
    deployment = reference.deployment
    definition = deployment.definition
    shapes = dimensions(reference, dynamic)
    graph = Graph(str(definition.param.name or Path(definition.file).stem), reserved=shapes)
    graph.inputs = {name: shapes[name] for name in deployment.inputs}
    graph.outputs = {name: shapes[name] for name in deployment.outputs}
    blobs = {name: Tensor(graph, name, _static_only(shape)) for name, shape in graph.inputs.items()}
    if pixels:
        blobs[pixels.name] = pixels.apply(blobs[pixels.name])
    for layer in deployment.layers:
        if layer.param.type == "Input":
            continue
        caffe_layer = CaffeLayer(
            graph,
            definition.file,
            layer.param,
            [blobs[bottom] for bottom in layer.param.bottom],
            [_static_only(shapes[top]) for top in layer.param.top],
            reference.weights(layer),
            partial(reference.evaluate, layer),
        )
        try:
            blobs |= {top.name: top for top in _convert(layer, caffe_layer)}
        except (DynamicAxisError, UnexportableError) as reason:
            if dynamic and isinstance(reason, DynamicAxisError):
                raise
            raise definition.error(layer, f"it cannot be exported: {reason}") from None
    return graph


def translate(reference: Reference, pixels: PixelInput | None = None) -> Translation:
    dynamic = find_dynamic_sizes(reference)
    try:
        graph = _build(reference, dynamic, pixels)
    except DynamicAxisError:
        graph = _build(reference, dynamic := [], pixels)
    notes = []
    for name, shape in list(graph.inputs.items())[:1]:
        if all(isinstance(size, int) for size in shape):
            notes.append(f'The batch size of "{name}" is fixed, as a layer depends on it.')
    if graph.states:
        notes.append(
            f"The optional inputs {quoted(graph.states)} are states, which start at 0. "
            'To carry one on, feed it the last run\'s output that ends in "_next".'
        )
    if pixels:
        notes.append(f'"{pixels.name}" takes RGB pixels from 0 to 255, already resized and cropped.')
    return Translation(graph, dynamic, notes, pixels)
