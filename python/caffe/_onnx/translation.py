"""Turns a deployment's layers into a graph, one converter at a time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .._definition import DeclaredLayer
from .._names import quoted
from .axes import FreeSize, dimensions, find_free_sizes
from .graph import AxisVariesError, Dimensions, Graph, Tensor
from .layers import CONVERTERS, Site, UnexportableError
from .reference import Reference


@dataclass
class Translation:
    graph: Graph
    free_sizes: list[FreeSize]
    notes: list[str]


def _fixed_only(shape: Dimensions) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in shape)


def _convert(layer: DeclaredLayer, site: Site) -> list[Tensor]:
    """Returns the tops, under their blobs' names."""
    graph = site.graph
    graph.scope, first_node = layer.param.name, len(graph.nodes)
    result = CONVERTERS[layer.param.type](site)
    nameless = {tensor for node in graph.nodes[first_node:] for tensor in node.outputs}
    tops = []
    for name, shape, tensor in zip(
        layer.param.top, site.top_shapes, result if isinstance(result, list) else [result], strict=True
    ):
        top = tensor if tensor in nameless else tensor.op("Identity")
        nameless.discard(top)
        top.name, top.shape = name, shape
        tops.append(top)
    return tops


def _build(reference: Reference, free: list[FreeSize]) -> Graph:
    deployment = reference.deployment
    definition = deployment.definition
    shapes = dimensions(reference, free)
    graph = Graph(str(definition.param.name or Path(definition.file).stem), reserved=shapes)
    graph.inputs = {name: shapes[name] for name in deployment.inputs}
    graph.outputs = {name: shapes[name] for name in deployment.outputs}
    blobs = {name: Tensor(graph, name, _fixed_only(shape)) for name, shape in graph.inputs.items()}
    for layer in deployment.layers:
        if layer.param.type == "Input":
            continue
        site = Site(
            graph,
            definition.file,
            layer.param,
            [blobs[bottom] for bottom in layer.param.bottom],
            [_fixed_only(shapes[top]) for top in layer.param.top],
            reference.weights(layer),
            partial(reference.evaluate, layer),
        )
        try:
            blobs |= {top.name: top for top in _convert(layer, site)}
        except (AxisVariesError, UnexportableError) as reason:
            if free and isinstance(reason, AxisVariesError):
                raise
            raise definition.error(layer, f"it cannot be exported: {reason}") from None
    return graph


def translate(reference: Reference) -> Translation:
    free = find_free_sizes(reference)
    try:
        graph = _build(reference, free)
    except AxisVariesError:
        graph = _build(reference, free := [])
    notes = []
    for name, shape in list(graph.inputs.items())[:1]:
        if all(isinstance(size, int) for size in shape):
            notes.append(f'The batch size of "{name}" is fixed, as a layer depends on it.')
    if graph.states:
        notes.append(
            f"The optional inputs {quoted(graph.states)} are states, which start at 0. "
            'To carry one on, feed it the last run\'s output that ends in "_next".'
        )
    return Translation(graph, free, notes)
