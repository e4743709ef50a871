"""Finds as many shapes of a net's tops as possible, even if the net cannot be built whole."""

from collections.abc import Mapping, Sequence

from ._definition import DeclaredLayer, Definition, ResolvedLayer, shapes_of
from ._rewriting import clear_fillers, with_unique_tops, without
from ._types import Shape
from .error import Error

_MAX_ATTEMPTS = 8
_NOT_BUILT = ("Python", "HDF5Output")  # Finding shapes must not run a user's code, or write the net's output files.


def find_shapes(
    definition: Definition, net: Sequence[ResolvedLayer], phase: int, stated: Mapping[str, Shape]
) -> tuple[dict[int, list[Shape]], list[Error]]:
    """Returns the shapes of each layer's tops by the layer's index, and the errors that left other shapes unknown.

    If the net does not build, it is built again without the failing layer and the layers that depend on it.
    """
    layers = with_unique_tops(net)
    shapes: dict[str, Shape] = {}
    problems, inputs, missing = [], [], []
    for source in (layer for layer in layers if layer.is_source):
        try:
            shapes |= definition.source_shapes(source, phase, stated)
        except Error as error:
            problems.append(error)
        inputs += [source.as_input(top, shapes[top]) for top in source.param.top if top in shapes]
        missing += [top for top in source.param.top if top not in shapes]

    computing = [layer for layer in layers if not layer.is_source]
    computing = without(computing, lambda layer: layer.param.type in _NOT_BUILT, missing)
    for layer in computing:
        clear_fillers(layer)
        if layer.param.type == "DetectionOutput":
            layer.param.detection_output_param.ClearField("save_output_param")
    for _ in range(_MAX_ATTEMPTS if computing else 0):
        try:
            shapes |= shapes_of(definition.build(inputs + computing, phase))
            break
        except Error as error:
            problems.append(error)
            failing = [layer for layer in computing if layer.param.name == error.layer]
            if not failing:
                break
            computing = without(computing, failing.__contains__)

    def known_shapes(layer: DeclaredLayer) -> list[Shape]:
        """Returns the shapes of the tops before the first unknown one."""
        known = [top in shapes for top in layer.param.top] + [False]
        return [shapes[top] for top in layer.param.top[: known.index(False)]]

    return {layer.index: known_shapes(layer) for layer in layers if known_shapes(layer)}, problems
