"""Finds the dynamic axes of a net, by giving it larger inputs and seeing which shapes change."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .._names import unique
from .._types import Shape
from .graph import Dimensions
from .reference import Reference

_Axis = tuple[str, int]  # An input's name, and one of its axes.
_RECURRENT = ("LSTM", "LSTMUnit", "RNN")  # These layers have their batch on the second axis.
_VARIABLE_ROWS = ("Filter", "Proposal")  # The size of these layers' first axis depends on the data.
_DETECTING = ("DetectionOutput", "YoloDetectionOutput")  # The size of these layers' third axis depends on the data.


@dataclass(frozen=True)
class DynamicSize:
    """A size that some axes of the inputs share, and that may vary."""

    name: str
    axes: tuple[_Axis, ...]


def resized(shapes: Mapping[str, Shape], axes: Iterable[_Axis], size: int | None = None) -> dict[str, Shape]:
    """Returns the shapes with the given axes set to `size`, or doubled if no size is given."""
    sizes = {name: list(shape) for name, shape in shapes.items()}
    for name, axis in axes:
        sizes[name][axis] = size or 2 * sizes[name][axis]
    return {name: tuple(shape) for name, shape in sizes.items()}


def _subsets(axes: list[_Axis]) -> Iterator[tuple[_Axis, ...]]:
    """Yields the subsets of the axes, smallest first. Beyond 8 axes, it yields only single axes and the full set."""
    for count in range(1, len(axes) + 1) if len(axes) <= 8 else (1, len(axes)):
        yield from itertools.combinations(axes, count)


def find_dynamic_sizes(reference: Reference) -> list[DynamicSize]:
    inputs, layers = reference.deployment.inputs, reference.deployment.layers
    sequences = [layer.param.bottom[0] for layer in layers if layer.param.type in _RECURRENT]
    by_size: dict[int, list[_Axis]] = {}
    for name, shape in inputs.items():
        for axis, size in enumerate(shape[: 2 if sequences else 1]):
            by_size.setdefault(size, []).append((name, axis))

    declared = reference.shapes(inputs) or {}
    dynamic: list[DynamicSize] = []
    taken: list[_Axis] = []
    names: set[str] = set()
    for axes in itertools.chain.from_iterable(map(_subsets, by_size.values())):
        if not set(taken).isdisjoint(axes) or not (shapes := reference.shapes(resized(inputs, axes))):
            continue
        if not taken or reference.shapes(resized(inputs, [*taken, *axes])):
            is_time = any(shapes[blob][0] != declared[blob][0] for blob in sequences)
            is_batch = any(name == next(iter(inputs)) for name, _ in axes)
            dynamic.append(DynamicSize(unique("steps" if is_time else "batch" if is_batch else "rows", names), axes))
            taken += axes
    return dynamic


def dimensions(reference: Reference, dynamic: Iterable[DynamicSize]) -> dict[str, Dimensions]:
    """Returns the shape of every blob.

    Each size is a number, the name of the dynamic size that it equals, or None if it varies in some other way.
    """
    inputs = reference.deployment.inputs
    probes = [(size, reference.shapes(resized(inputs, size.axes)) or {}) for size in dynamic]
    declared = reference.shapes(inputs) or {}

    def dimension(blob: str, axis: int) -> int | str | None:
        before = declared[blob][axis]
        causes = [(size, shapes[blob][axis]) for size, shapes in probes if shapes[blob][axis] != before]
        if not causes:
            return before
        (size, after), *others = causes
        name, input_axis = size.axes[0]
        return size.name if not others and before == inputs[name][input_axis] and after == 2 * before else None

    result = {blob: tuple(dimension(blob, axis) for axis in range(len(shape))) for blob, shape in declared.items()}
    data_dependent: dict[str, int] = {}  # For a blob, the axis whose size depends on the data.
    for layer in reference.deployment.layers:
        kind = layer.param.type
        inherited = next((data_dependent[bottom] for bottom in layer.param.bottom if bottom in data_dependent), None)
        axis = 0 if kind in _VARIABLE_ROWS else 2 if kind in _DETECTING else inherited
        if axis is None:
            continue
        for top in layer.param.top:
            data_dependent[top] = axis
            axis_is_known = axis == 0 or kind in _DETECTING  # Later layers may move detections to any axis.
            result[top] = tuple(size if axis_is_known and i != axis else None for i, size in enumerate(result[top]))
    return result
