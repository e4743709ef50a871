"""Loads an ONNX model, and runs it once in ONNX Runtime.

That run gives the shape of every tensor, and the value of each one that follows from weights and shapes alone. So the
arithmetic on shapes that exporters leave in a graph needs no operators of ours.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.shape_inference
from google.protobuf.message import DecodeError
from google.protobuf.text_format import ParseError

from .. import _native
from .._names import quoted
from .._onnx.provenance import recorded_layers
from .._onnx.session import open_session
from .._types import AnyArray, Shape
from ..error import Error

MAX_BYTES = 2**31 - 1  # This is the limit of Protocol Buffers.
CAFFE_LAYER = "a recorded layer"
_READS_ONLY_SHAPES = ("Shape", "Size")
_NEVER_CONSTANT = ("If", "Loop", "Scan", "Random", "Bernoulli", "Multinomial")  # These begin the operators' names.


@dataclass(eq=False)
class Node:
    operator: str
    name: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f'node "{self.name or self.outputs[0]}" ({self.operator})'


def needed_for(outputs: Iterable[str], nodes: Sequence[Node]) -> list[Node]:
    wanted, needed = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            needed.append(node)
            wanted.update(node.inputs)
    return needed[::-1]


def _node_of(node: onnx.NodeProto) -> Node:
    operator = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
    values = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    attributes = {
        key: value.decode(errors="replace") if type(value) is bytes else value for key, value in values.items()
    }
    return Node(operator, node.name, list(node.input), list(node.output), attributes)


class Source:
    """`shapes` overrides the shapes of inputs. `blobs` names tensors to take as outputs in place of the model's."""

    def __init__(self, file: str, shapes: Mapping[str, Shape], blobs: Sequence[str]) -> None:
        self.file = file
        self._model = self._load()
        graph = self._model.graph
        self.metadata = {entry.key: entry.value for entry in self._model.metadata_props}
        self.is_our_export = self._model.producer_name == "Demitasse"
        self.opset = max(
            (each.version for each in self._model.opset_import if each.domain in ("", "ai.onnx")), default=1
        )
        stored = {tensor.name for tensor in graph.initializer}
        self._declared = {value.name: value.type.tensor_type for value in graph.input if value.name not in stored}
        self._require_known("input", shapes, [*self._declared])
        self._require_known("tensor", blobs, [name for node in graph.node for name in node.output])
        self.inputs = {name: shapes.get(name) or self._shape_of(name) for name in self._declared}
        self.outputs = list(dict.fromkeys(blobs or [value.name for value in graph.output]))
        self.has_any_batch = all(
            kind.shape.dim and not kind.shape.dim[0].dim_value > 0 for kind in self._declared.values()
        )

        self.variables = set(self.inputs)  # These tensors depend on the values of the inputs.
        nodes = []
        for node in self._with_restored_layers([*map(_node_of, graph.node)]):
            reads_values = node.operator not in _READS_ONLY_SHAPES and not self.variables.isdisjoint(node.inputs)
            if reads_values or node.operator.startswith(_NEVER_CONSTANT):
                self.variables.update(filter(None, node.outputs))
                nodes.append(node)
        self.nodes = needed_for(self.outputs, nodes)
        self.values: dict[str, AnyArray] = {}

    def error(self, problem: str, node: Node | None = None) -> Error:
        return Error(
            ": ".join(map(str, filter(None, [self.file, node, problem]))), self.file, 0, node.name if node else ""
        )

    def is_constant(self, name: str) -> bool:
        return name not in self.variables

    def samples(self, batch_factor: int = 1) -> dict[str, AnyArray]:
        random, samples = np.random.default_rng(0), {}
        for name, shape in self.inputs.items():
            sizes = [size * batch_factor for size in shape[:1]] + list(shape[1:])
            is_bytes = self._declared[name].elem_type == onnx.TensorProto.UINT8
            samples[name] = np.asarray(
                random.random(sizes) * (256 if is_bytes else 1), np.uint8 if is_bytes else np.float32
            )
        return samples

    def trace(self) -> None:
        """Fills `values` with every tensor that the nodes read or write."""
        wanted = {name for node in self.nodes for name in (*node.inputs, *node.outputs) if name} | {*self.outputs}
        samples = self.samples()
        computed = wanted & {name for node in self._model.graph.node for name in node.output}
        self.values = samples | self.run(sorted(computed), samples)
        for tensor in self._model.graph.initializer:
            if tensor.name in wanted:
                self.values[tensor.name] = onnx.numpy_helper.to_array(tensor)

    def run(self, names: Sequence[str], inputs: Mapping[str, AnyArray]) -> dict[str, AnyArray]:
        graph = self._model.graph
        del graph.output[:], graph.value_info[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        try:
            session = open_session(self._model.SerializeToString(), optimize=False)
            return dict(zip(names, map(np.asarray, session.run(names, inputs)), strict=True))
        except Exception as error:  # ONNX Runtime's exceptions have no other common base.
            reason = " ".join(str(error).split())
            raise self.error(f"ONNX Runtime cannot run it ({reason}); if it needs other sizes, give --shape") from None

    def _with_restored_layers(self, nodes: list[Node]) -> list[Node]:
        """In our own export, one CAFFE_LAYER node replaces those that put out a recorded layer's tops."""
        try:
            layers = recorded_layers(self._model)
        except (ParseError, TypeError) as error:
            raise self.error(f"the layers in its metadata are damaged ({error})") from None
        producers = {name: node for node in nodes for name in node.outputs}
        known = producers.keys() | self.inputs.keys()
        restored: dict[Node, Node | None] = {}
        for layer in layers:
            if layer.top and known.issuperset(layer.bottom) and all(top in producers for top in layer.top):
                own = {producers[top] for top in layer.top}
                whole = Node(CAFFE_LAYER, layer.name, [*layer.bottom], [*layer.top], {"layer": layer})
                restored |= dict.fromkeys(own) | {max(own, key=nodes.index): whole}
        return [kept for node in nodes if (kept := restored.get(node, node))]

    def _load(self) -> onnx.ModelProto:
        if (size := Path(self.file).stat().st_size) > MAX_BYTES:
            raise self.error(f"it has {size} bytes, and the limit is 2 GiB")
        try:
            model = onnx.load_model_from_string(Path(self.file).read_bytes())
            if not (model.graph.node and model.graph.output):
                raise DecodeError("it has no graph")
            onnx.load_external_data_for_model(model, str(Path(self.file).parent))
            onnx.checker.check_model(model)
        except DecodeError as error:
            raise self.error(f"it is not a whole ONNX model ({error}); export or download it again") from None
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise self.error(f"it is not valid ONNX: {' '.join(str(error).split())}") from None
        names = [name for node in model.graph.node for name in (node.name, *node.input, *node.output)]
        if not all(isinstance(name, str) for name in [*names, *(value.name for value in model.graph.input)]):
            raise self.error("it has a name that is not UTF-8")
        return model

    def _require_known(self, kind: str, names: Iterable[str], known: list[str]) -> None:
        for name in names:
            if name not in known:
                raise self.error(
                    f'it has no {kind} "{name}"{_native.did_you_mean(name, known) or f"; it has {quoted(known)}"}'
                )

    def _shape_of(self, name: str) -> Shape:
        """A batch of any size counts as one item."""
        kind = self._declared[name]
        if kind.elem_type not in (onnx.TensorProto.FLOAT, onnx.TensorProto.UINT8):
            raise self.error(f'its input "{name}" is not of float32 or of bytes; export the model in float32')
        sizes = [axis.dim_value for axis in kind.shape.dim]
        if not kind.HasField("shape") or any(size < 1 for size in sizes[1:]):
            raise self.error(f'its input "{name}" has no fixed size; give one, as in --shape {name}=1x3x224x224')
        return tuple(max(size, 1) for size in sizes)
