"""Which sizes of a net may vary. The net itself is asked, by giving it larger inputs and seeing what follows."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .._names import unique
from .._types import Shape
from .graph import Dimensions
from .reference import Reference

_Axis = tuple[str, int]  # Of an input.
_SEQUENTIAL = ("LSTM", "LSTMUnit", "RNN")  # These have their batch on the second axis.
_COUNTED_ROWS = ("Filter", "Proposal")  # The data decide how many rows these give,
_DETECTING = ("DetectionOutput", "YoloDetectionOutput")  # and these, along their third axis.


@dataclass(frozen=True)
class FreeSize:
    """A size that some axes of the inputs share, and that may vary."""

    name: str
    axes: tuple[_Axis, ...]


def resized(shapes: Mapping[str, Shape], axes: Iterable[_Axis], size: int | None = None) -> dict[str, Shape]:
    """With these axes of that size, or else doubled."""
    sizes = {name: list(shape) for name, shape in shapes.items()}
    for name, axis in axes:
        sizes[name][axis] = size or 2 * sizes[name][axis]
    return {name: tuple(shape) for name, shape in sizes.items()}


def _subsets(axes: list[_Axis]) -> Iterator[tuple[_Axis, ...]]:
    """The smallest first. Of many axes, only each alone and all together."""
    for count in range(1, len(axes) + 1) if len(axes) <= 8 else (1, len(axes)):
        yield from itertools.combinations(axes, count)


def find_free_sizes(reference: Reference) -> list[FreeSize]:
    inputs, layers = reference.deployment.inputs, reference.deployment.layers
    sequences = [layer.param.bottom[0] for layer in layers if layer.param.type in _SEQUENTIAL]
    by_size: dict[int, list[_Axis]] = {}
    for name, shape in inputs.items():
        for axis, size in enumerate(shape[: 2 if sequences else 1]):
            by_size.setdefault(size, []).append((name, axis))

    declared = reference.shapes(inputs) or {}
    free: list[FreeSize] = []
    taken: list[_Axis] = []
    names: set[str] = set()
    for axes in itertools.chain.from_iterable(map(_subsets, by_size.values())):
        if not set(taken).isdisjoint(axes) or not (shapes := reference.shapes(resized(inputs, axes))):
            continue
        if not taken or reference.shapes(resized(inputs, [*taken, *axes])):
            is_time = any(shapes[blob][0] != declared[blob][0] for blob in sequences)
            is_batch = any(name == next(iter(inputs)) for name, _ in axes)
            free.append(FreeSize(unique("steps" if is_time else "batch" if is_batch else "rows", names), axes))
            taken += axes
    return free


def dimensions(reference: Reference, free: Iterable[FreeSize]) -> dict[str, Dimensions]:
    """Of every blob. A size is a number, the name of the free size that it equals, or None if it varies otherwise."""
    inputs = reference.deployment.inputs
    probes = [(size, reference.shapes(resized(inputs, size.axes)) or {}) for size in free]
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
    counted: dict[str, int] = {}  # The axis whose size the data decide.
    for layer in reference.deployment.layers:
        kind = layer.param.type
        inherited = next((counted[bottom] for bottom in layer.param.bottom if bottom in counted), None)
        axis = 0 if kind in _COUNTED_ROWS else 2 if kind in _DETECTING else inherited
        if axis is None:
            continue
        for top in layer.param.top:
            counted[top] = axis
            is_traced = axis == 0 or kind in _DETECTING  # Rows of detections may end up along any axis.
            result[top] = tuple(size if is_traced and i != axis else None for i, size in enumerate(result[top]))
    return result
