"""The function `caffe.export`. It imports `_onnx` when it is called, because that needs optional packages."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._extras import require
from ._model import Model
from ._output import refuse_overwriting
from ._types import FilePath, as_names, as_numbers, as_path, as_shapes
from .layer import TEST

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Exported:
    """Describes an exported model. In its shapes, a size that may vary is a name, such as "batch", or None."""

    inputs: dict[str, tuple[int | str | None, ...]]
    outputs: dict[str, tuple[int | str | None, ...]]
    difference: float | None  # The largest error that the check found, relative to its blob's largest value.
    notes: list[str]  # Each note describes a way in which the model differs from the net.


def export(
    model: FilePath,
    weights: FilePath | Sequence[FilePath] | None,
    output: FilePath,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    blobs: str | Iterable[str] | None = None,
    threshold: float = 0.25,
    heads_only: bool = False,
    preprocess: bool = False,
    check: "bool | Mapping[str, ArrayLike]" = True,
    level: int | None = None,
    stages: str | Iterable[str] | None = None,
) -> Exported:
    """Writes the TEST net of a model's folder, a prototxt, a Darknet cfg or an MXNet symbol as ONNX.

    `shapes` overrides the shapes of inputs, or of a data layer's tops. `blobs` names the model's outputs, in place of
    the net's own. `threshold` is the minimum score of a YOLO's detections. `heads_only` leaves those out, for a
    runtime such as OpenCV that lacks their operators. With `preprocess`, the model takes RGB pixels from 0 to 255.

    Unless `check` is false, nothing is written if ONNX Runtime's results differ from the net's. Both run on random
    inputs, or on the arrays in `check`, which then also give the shapes.
    """
    require("onnx", "exporting")
    if check is not False:
        require("onnxruntime", "checking the export, which --nocheck or check=False skips,")
    from ._definition import Definition
    from ._onnx.check import compare
    from ._onnx.deployment import deploy
    from ._onnx.model import serialize
    from ._onnx.pixels import PixelInput, for_pixels
    from ._onnx.reference import Reference
    from ._onnx.translation import translate

    files = [as_path(file) for file in ([weights] if isinstance(weights, str | bytes | os.PathLike) else weights or [])]
    found = Model.find(model, files[0] if files else None)
    files = files or ([str(found.weights)] if found.weights else [])
    refuse_overwriting(output, *filter(None, vars(found).values()), *files)
    if not 0 <= threshold <= 1:
        raise ValueError(f"the threshold is {threshold}; use a score from 0 to 1")
    samples = {name: as_numbers(name, array) for name, array in check.items()} if isinstance(check, Mapping) else {}
    stated = as_shapes(shapes)
    stated |= {name: array.shape for name, array in samples.items()}

    definition = Definition(found.net, detection_threshold=None if heads_only else threshold)
    resolved = definition.resolve(TEST, level, as_names(stages))
    deployment = deploy(definition, resolved, stated, as_names(blobs))
    reference = Reference(deployment, files)
    transform = None
    if preprocess or found.preprocessing:
        source = next(each.layer for each in resolved if each.layer.is_source)
        transform = found.transform(source.param, reference.recorded_transform())
    pixels = PixelInput.of(definition, deployment.inputs, transform) if preprocess else None
    translation = translate(reference, pixels)
    if transform is not None:
        translation.graph.metadata["preprocessing"] = str(for_pixels(transform) if preprocess else transform)
    content = serialize(translation.graph)
    difference = None if check is False else compare(translation, reference, samples)
    _native.write_file(as_path(output), content)
    graph = translation.graph
    return Exported(graph.inputs, graph.outputs, difference, deployment.notes + translation.notes)
