"""Serialises a Graph as an ONNX file."""

from collections.abc import Iterable

import onnx
from onnx import helper, numpy_helper

from .. import _native
from ..error import Error
from .graph import FLOAT, OPSET, Body, Graph, Node, Tensor
from .provenance import record

_IR_VERSION = 8  # This is the oldest version that supports OPSET. Runtimes refuse versions newer than their own.
_MAX_WEIGHT_BYTES = 2**31 - 2**24  # This is the limit of Protocol Buffers, less some room for the nodes.


def _node(node: Node) -> onnx.NodeProto:
    def typed(tensors: dict[Tensor, int], scalars: int = 0) -> list[onnx.ValueInfoProto]:
        entries = enumerate(tensors.items())
        return [helper.make_tensor_value_info(x.name, kind, () if i < scalars else None) for i, (x, kind) in entries]

    attributes = dict(node.attributes)
    if isinstance(body := attributes.get("body"), Body):
        nodes = [_node(inner) for inner in body.nodes]
        # A Loop's first two inputs are scalars: the iteration number and the condition.
        given = typed(body.inputs, scalars=2 if node.operator == "Loop" else 0)
        attributes["body"] = helper.make_graph(nodes, node.name, given, typed(body.outputs))
    inputs = [tensor.name if tensor else "" for tensor in node.inputs]
    return helper.make_node(node.operator, inputs, [tensor.name for tensor in node.outputs], node.name, **attributes)


def _needed(nodes: list[Node], names: set[str]) -> list[Node]:
    """Returns the nodes that the named tensors depend on, and adds the tensors that those nodes read to `names`."""
    needed = []
    for node in reversed(nodes):
        if any(tensor.name in names for tensor in node.outputs):
            needed.append(node)
            body = node.attributes.get("body")
            for reader in [node, *(body.nodes if isinstance(body, Body) else [])]:
                names.update(tensor.name for tensor in reader.inputs if tensor)
    return needed[::-1]


def serialize(graph: Graph, further_outputs: Iterable[str] = ()) -> bytes:
    outputs = {**dict.fromkeys(further_outputs), **graph.outputs}
    used = set(outputs)
    nodes = _needed(graph.nodes, used)
    constants = {tensor.name: array for tensor, array in graph.constants.items() if tensor.name in used}
    if (size := sum(array.nbytes for array in constants.values())) > _MAX_WEIGHT_BYTES:
        raise Error(f"the weights take {size / 2**30:.1f} GiB, and an ONNX file holds 2; export a part, with --blobs")

    model = helper.make_model(
        helper.make_graph(
            [_node(node) for node in nodes],
            graph.name,
            [helper.make_tensor_value_info(name, FLOAT, shape) for name, shape in graph.inputs.items()],
            [helper.make_tensor_value_info(name, FLOAT, shape) for name, shape in outputs.items()],
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="Demitasse",
        producer_version=_native.version,
    )
    helper.set_model_props(model, graph.metadata)
    # The weights are added last, because each helper above copies everything that it is given.
    for name, array in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    record(model, graph.compound_layers)
    content: bytes = model.SerializeToString()
    return content
