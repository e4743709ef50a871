"""Chooses the part of a net that is exported. Inputs replace its data layers, and its losses are left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .. import _native
from .._definition import DeclaredLayer, Definition, ResolvedLayer
from .._names import quoted
from .._rewriting import needed_for, predict_only, with_unique_tops, without
from .._types import Shape
from ..layer import TEST
from .layers import CONVERTERS

# These layer types only train or score a net. Each slice selects the bottoms that are the net's predictions.
_PREDICTIONS = {
    "ContrastiveLoss": slice(2),
    "DarknetLoss": slice(1, 2),
    "MultiBoxLoss": slice(3),
    "StructureFrameAccuracy": slice(1, 3),
    **dict.fromkeys(("Accuracy", "DetectionEvaluate", "HDF5Output", "RegionLoss", "YoloLoss", "YoloV1Loss"), slice(1)),
    **dict.fromkeys(("EuclideanLoss", "HingeLoss", "InfogainLoss", "MultinomialLogisticLoss"), slice(1)),
    **dict.fromkeys(("SigmoidCrossEntropyLoss", "SmoothL1Loss", "SoftmaxWithLoss"), slice(1)),
    **dict.fromkeys(
        ("CenterLoss", "CtcLoss", "L1Loss", "LabelsequenceAccuracy", "SegAccuracy", "WarpCTCLoss"), slice(1)
    ),
}


@dataclass
class Deployment:
    """The net to export. No layer of it works in place, and each input has an Input layer of its own."""

    definition: Definition
    layers: list[DeclaredLayer]  # The layers that the outputs depend on.
    # All layers that can be built. Darknet's weights are matched by position, so loading them needs unused layers too.
    loadable: list[DeclaredLayer]
    inputs: dict[str, Shape]
    outputs: list[str]
    notes: list[str]


def _replace_python_proposal(layer: DeclaredLayer) -> None:
    """Turns py-faster-rcnn's Python layer into a Proposal layer. Its param_str is YAML such as "'feat_stride': 16"."""
    python, fields = layer.param.python_param, layer.param.proposal_param
    if (layer.param.type, python.module, python.layer) != ("Python", "rpn.proposal_layer", "ProposalLayer"):
        return
    _, *parts = re.split(r"(\w+)['\"]?\s*:", python.param_str)
    numbers = [list(map(float, re.findall(r"\d*\.?\d+", text))) for text in parts[1::2]]
    settings = dict(zip(parts[::2], numbers, strict=True))
    if set(settings) <= {"feat_stride", "scales", "ratios"} and all(numbers):
        layer.param.type = "Proposal"
        fields.feat_stride = int(settings.get("feat_stride", [fields.feat_stride])[0])
        fields.scale.extend(settings.get("scales", []))
        fields.ratio.extend(settings.get("ratios", []))


def _default_outputs(layers: Sequence[DeclaredLayer]) -> list[str]:
    """Returns the blobs that no layer reads once the training layers are gone, except for those layers' targets."""
    kept = without(layers, lambda layer: layer.param.type in _PREDICTIONS)
    read = {bottom for layer in kept for bottom in layer.param.bottom}
    targets = {bottom for layer in layers for bottom in layer.param.bottom}
    for layer in layers:
        targets.difference_update(layer.param.bottom[_PREDICTIONS.get(layer.param.type, slice(0))])
    tops = (top for layer in kept if not layer.is_source for top in layer.param.top)
    return [top for top in tops if top not in read and top not in targets]


def _is_constant(layer: DeclaredLayer) -> bool:
    fillers = layer.param.dummy_data_param.data_filler
    return layer.param.type == "DummyData" and all(filler.type == "constant" for filler in fillers)


def _check_exportable(definition: Definition, layers: Sequence[DeclaredLayer]) -> None:
    refused = [layer for layer in layers if not layer.is_source and layer.param.type not in CONVERTERS]
    if not refused:
        return
    first, *others = refused
    if first.param.type not in _native.layer_types():
        raise definition.error(first, f"there is no such type{_native.did_you_mean(first.param.type, [*CONVERTERS])}")
    nor = f", nor can {quoted(layer.param.name for layer in others)}" if others else ""
    remedy = f"to export the layers before it, use --blobs with {quoted(first.param.bottom)}"
    raise definition.error(first, f"it cannot be exported{nor}; {remedy}")


def _choose_outputs(definition: Definition, layers: Sequence[DeclaredLayer], blobs: Sequence[str]) -> list[str]:
    computed = [top for layer in layers if not layer.is_source for top in layer.param.top]
    for blob in blobs:
        if blob not in computed:
            raise definition.error(None, f'no layer computes a blob "{blob}"{_native.did_you_mean(blob, computed)}')
    if outputs := list(dict.fromkeys(blobs or [*definition.yolo_heads, *_default_outputs(layers)])):
        return outputs
    if training_layer := next((layer for layer in layers if layer.param.type in _PREDICTIONS), None):
        raise definition.error(training_layer, "it cannot be exported, and without it the net computes nothing")
    raise definition.error(None, "the TEST net computes no output; name one with --blobs")


def deploy(
    definition: Definition, net: Sequence[ResolvedLayer], shapes: Mapping[str, Shape], blobs: Sequence[str]
) -> Deployment:
    """`shapes` overrides the shapes of inputs. `blobs` names the outputs, and if it is empty, the net's are used."""
    layers = with_unique_tops(net)
    definition.check_input_names(shapes, layers)
    for layer in layers:
        _replace_python_proposal(layer)
        predict_only(layer)
        layer.param.ClearField("loss_weight")
        if layer.param.type == "DetectionOutput":
            layer.param.detection_output_param.ClearField("save_output_param")
    outputs = _choose_outputs(definition, layers, blobs)
    needed = needed_for(outputs, layers)
    _check_exportable(definition, needed)

    notes = []
    if not blobs and (scoring := [layer.param.name for layer in layers if layer.param.type in _PREDICTIONS]):
        notes.append(f"Left out, as only training and scoring need them: {quoted(scoring)}.")
    read = {bottom for layer in needed for bottom in layer.param.bottom}
    has_data = any(layer.is_source and not _is_constant(layer) for layer in needed)
    inputs: dict[str, Shape] = {}
    with_inputs, missing = [], set()
    for layer in layers:
        if not layer.is_source or (has_data and _is_constant(layer) and shapes.keys().isdisjoint(layer.param.top)):
            with_inputs.append(layer)
            continue
        if layer in needed and layer.param.input_param.shape_is_assumed and layer.param.top[0] not in shapes:
            raise definition.error(
                layer, f"the file states no shape; give one, as in --shape {layer.param.top[0]}=1x3x224x224"
            )
        known = definition.source_shapes(layer, TEST, shapes) if layer in needed or layer.param.type == "Input" else {}
        for top in layer.param.top:
            if top in known:
                with_inputs.append(layer.as_input(top, known[top]))
                inputs |= {top: known[top]} if top in read else {}
            elif top in read:
                raise definition.error(layer, f'the outputs need its top "{top}" too; add that to --shape')
            else:
                missing.add(top)
        if layer in needed and layer.param.type not in ("Input", "DummyData"):
            notes.append(f'The data layer "{layer.param.name}" is now an input; scale and crop the data as it does.')

    loadable = without(
        with_inputs, lambda layer: layer.param.type not in (*CONVERTERS, "Input", "ImageCounter"), missing
    )
    return Deployment(definition, needed_for(outputs, loadable), loadable, inputs, outputs, notes)
