"""The shapes of a net's tops, as far as they can be known. A net that cannot be built is still worth drawing."""

from collections.abc import Mapping, Sequence

from .._definition import DeclaredLayer, Definition, ResolvedLayer, shapes_of
from .._rewriting import clear_fillers, with_unique_tops, without
from .._types import Shape
from ..error import Error

_MOST_ATTEMPTS = 8
_NOT_BUILT = ("Python", "HDF5Output")  # Drawing runs nobody's code, and writes none of the net's files.


def find_shapes(
    definition: Definition, net: Sequence[ResolvedLayer], phase: int, stated: Mapping[str, Shape]
) -> tuple[dict[int, list[Shape]], list[Error]]:
    """Returns the shapes by the layers' indices, and what kept others from being known."""
    layers = with_unique_tops(net)
    shapes: dict[str, Shape] = {}
    problems, inputs, lost = [], [], []
    for source in (layer for layer in layers if layer.is_source):
        try:
            shapes |= definition.source_shapes(source, phase, stated)
        except Error as error:
            problems.append(error)
        inputs += [source.as_input(top, shapes[top]) for top in source.param.top if top in shapes]
        lost += [top for top in source.param.top if top not in shapes]

    computing = [layer for layer in layers if not layer.is_source]
    computing = without(computing, lambda layer: layer.param.type in _NOT_BUILT, lost)
    for layer in computing:
        clear_fillers(layer)
        if layer.param.type == "DetectionOutput":
            layer.param.detection_output_param.ClearField("save_output_param")
    for _ in range(_MOST_ATTEMPTS if computing else 0):
        try:
            shapes |= shapes_of(definition.build(inputs + computing, phase))
            break
        except Error as error:
            problems.append(error)
            culprits = [layer for layer in computing if layer.param.name == error.layer]
            if not culprits:
                break
            computing = without(computing, culprits.__contains__)

    def leading(layer: DeclaredLayer) -> list[Shape]:
        known = [top in shapes for top in layer.param.top] + [False]
        return [shapes[top] for top in layer.param.top[: known.index(False)]]

    return {layer.index: leading(layer) for layer in layers if leading(layer)}, problems
