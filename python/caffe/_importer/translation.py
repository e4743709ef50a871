"""Turns a model's nodes into layers, one converter at a time."""

import itertools
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .._net_builder import NetBuilder
from .operators import CONVERTERS, Step, Translation, UnimportableError, Value
from .patterns import rewrite
from .source import Node, Source

_PARTS_OF_PATTERNS = ("Erf",)
_MODULES = re.compile(r"(Conv|Gemm|MatMul|\w+Normalization|\w*Relu|\w+Pool|Clip|Sigmoid|Hard\w+)\w*")


def _require_converters(source: Source, also: tuple[str, ...] = ()) -> None:
    lacking = [node for node in source.nodes if node.operator not in (*CONVERTERS, *also)]
    if not lacking:
        return
    first = lacking[0]
    others = sorted({node.operator for node in lacking} - {first.operator})
    nor = f", nor {', '.join(others)}" if others else ""
    before = ",".join(name for name in first.inputs if name in source.variables and name not in source.inputs)
    remedy = f"; to import what comes before it, use --blobs {before}" if before else ""
    raise source.error(f"the operator {first.operator} cannot be imported{nor}{remedy}", first)


def _layer_name(node: Node) -> str:
    """Recovers the name of a PyTorch module, such as layer1.0.conv1, from its weights or from the node's scopes."""
    if module := next((name.removesuffix(".weight") for name in node.inputs[1:2] if name.endswith(".weight")), None):
        return module
    if not node.name.startswith("/"):
        own = re.sub(r"^node_|/[A-Z][A-Za-z]+(_\d+)?$", "", node.name)
        return own or node.operator.lower()
    *scopes, last = node.name[1:].split("/")
    parts = [scope for scope, inner in itertools.pairwise([*scopes, ""]) if not inner.startswith(f"{scope}.")]
    return ".".join(parts if parts and _MODULES.fullmatch(last) else [*parts, node.operator.lower()])


def _rename(translation: Translation, names: dict[str, str]) -> None:
    translation.builder.rename(names)
    translation.values = {
        tensor: replace(value, blob=names.get(value.blob, value.blob)) for tensor, value in translation.values.items()
    }


def _name_outputs(translation: Translation) -> None:
    source, names = translation.source, {}
    finished = {}
    for output in source.outputs:
        step = Step(translation, Node("Identity", output, [output], [output]), output)
        finished[output] = step.plain(step.x)
    translation.builder.keep_only(value.blob for value in finished.values())
    read = {bottom for layer in translation.builder.layers for bottom in layer.bottom}
    uses = Counter(value.blob for value in finished.values())
    for output, value in finished.items():
        blob = value.blob
        if output in source.inputs:
            continue
        if blob in read or blob in source.inputs or uses[blob] > 1:  # A net's outputs are the blobs that nothing reads.
            blob = translation.builder.add("Power", f"{output}/output", blob).name
        names[blob] = output
    _rename(translation, names)
    in_place = translation.builder.in_place_names(source.outputs)
    _rename(translation, {top: bottom for top, bottom in in_place.items() if top not in source.outputs})


def translate(source: Source) -> Translation:
    _require_converters(source, _PARTS_OF_PATTERNS)
    source.trace()
    rewrite(source)
    _require_converters(source)

    readers = Counter([*source.outputs, *(name for node in source.nodes for name in node.inputs)])
    translation = Translation(source, NetBuilder(Path(source.file).stem, [*source.inputs, *source.outputs]), readers)
    for name, shape in source.inputs.items():
        translation.builder.add_input(name, shape)
        translation.values[name] = Value.of(name, shape)
    for node in source.nodes:
        try:
            result = CONVERTERS[node.operator](Step(translation, node, _layer_name(node)))
        except UnimportableError as reason:
            raise source.error(f"it cannot be imported: {reason}", node) from None
        values = result if isinstance(result, list) else [result]
        if extra := next((name for name in node.outputs[len(values) :] if readers[name] and name), None):
            raise source.error(f'it cannot be imported with its output "{extra}"', node)
        for name, value in zip(node.outputs, values, strict=False):
            translation.values[name] = value
            translation.first_tensor.setdefault(value.blob, name)
    _name_outputs(translation)
    return translation
