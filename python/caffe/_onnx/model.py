"""From our graph to the bytes of an ONNX file."""

from collections.abc import Iterable

import onnx
from onnx import helper, numpy_helper

from .. import _native
from ..error import Error
from .graph import FLOAT, OPSET, Body, Graph, Node, Tensor

_IR_VERSION = 8  # The first that has OPSET. Runtimes refuse versions newer than they are.
_MOST_BYTES = 2**31 - 2**24  # Protocol Buffers' limit, less room for the nodes.


def _node(node: Node) -> onnx.NodeProto:
    def typed(tensors: dict[Tensor, int], scalars: int = 0) -> list[onnx.ValueInfoProto]:
        entries = enumerate(tensors.items())
        return [helper.make_tensor_value_info(x.name, kind, () if i < scalars else None) for i, (x, kind) in entries]

    attributes = dict(node.attributes)
    if isinstance(body := attributes.get("body"), Body):
        nodes = [_node(inner) for inner in body.nodes]
        given = typed(body.inputs, scalars=2 if node.operator == "Loop" else 0)  # Its count and its condition.
        attributes["body"] = helper.make_graph(nodes, node.name, given, typed(body.outputs))
    inputs = [tensor.name if tensor else "" for tensor in node.inputs]
    return helper.make_node(node.operator, inputs, [tensor.name for tensor in node.outputs], node.name, **attributes)


def _needed(nodes: list[Node], names: set[str]) -> list[Node]:
    """The nodes that lead to these tensors. Adds what they read to `names`."""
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
    if (size := sum(array.nbytes for array in constants.values())) > _MOST_BYTES:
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
    for name, array in constants.items():  # One by one, since each step above copies what it is given.
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    content: bytes = model.SerializeToString()
    return content
