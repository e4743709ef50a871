"""The function `caffe.import_onnx`. It imports `_importer` when it is called, because that needs optional packages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import _native
from ._extras import require
from ._net_builder import to_prototxt
from ._output import printable, refuse_overwriting
from ._types import FilePath, Shape, as_names, as_path, as_shapes
from .error import Error


@dataclass(frozen=True)
class Imported:
    weights: Path
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]
    difference: float | None  # The largest error that the check found, relative to its output's largest value.
    notes: list[str]  # Each note describes a way in which the net differs from the model.
    metadata: dict[str, str]  # The model's own.


def import_onnx(
    model: FilePath,
    output: FilePath,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    blobs: str | Iterable[str] | None = None,
    check: bool = True,
    overwrite: bool = False,
) -> Imported:
    """Writes an ONNX model as the prototxt `output`, and its weights as a .caffemodel beside that.

    `shapes` gives the shapes of inputs that have none. `blobs` names tensors to put out in place of the model's own.
    Unless `check` is false, nothing is written if the net's results differ from ONNX Runtime's.
    """
    require("onnx", "importing")
    require("onnxruntime", "importing")
    from ._importer.check import compare, takes_any_batch
    from ._importer.source import Source
    from ._importer.translation import translate

    prototxt = Path(as_path(output))
    if prototxt.is_dir() or prototxt.suffix in (".caffemodel", ".onnx"):
        raise Error(f'the output "{prototxt}" has to name the net\'s file, such as net.prototxt')
    weights = prototxt.with_suffix(".caffemodel")
    for file in (prototxt, weights):
        refuse_overwriting(file, model)
        if file.exists() and not overwrite:
            raise Error(f"{file} exists; choose another --output, or replace it with --overwrite")

    source = Source(as_path(model), as_shapes(shapes), as_names(blobs))
    translation = translate(source)
    try:
        net = translation.builder.build()
    except Error as error:
        raise source.error(f"it cannot be imported: {error}") from None
    difference = compare(translation, net) if check else None
    notes = []
    if check and source.has_any_batch and not takes_any_batch(translation, net):
        notes.append("The net is right only for the batch size that it states, as a layer depends on that.")
    net.save(weights)
    comment = f"Imported from {printable(Path(source.file).name)}. The weights are in {printable(weights.name)}."
    _native.write_file(prototxt, to_prototxt(translation.builder.message(), "\n".join([comment, *notes])))
    outputs = {name: source.values[name].shape for name in source.outputs}
    return Imported(weights, source.inputs, outputs, difference, notes, source.metadata)
