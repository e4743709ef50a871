"""Operators that only rearrange values."""

import itertools

import numpy as np

from ..patterns import sliced_range
from .step import Step, UnimportableError, Value, converts


@converts("Identity", "Dropout", "Cast")
def _same(step: Step) -> Value:
    before, after = (step.source.values[names[0]].dtype for names in (step.node.inputs, step.node.outputs))
    if step.node.operator == "Cast" and before.kind == "f" and after not in (np.float32, np.float64):
        raise UnimportableError("it rounds to another type than float32")
    if step.node.operator == "Dropout" and step.has(2) and step.constant(2):
        raise UnimportableError("it is in training mode; export the model for inference")
    return step.x


@converts("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def _reshape(step: Step) -> Value:
    return step.reshape(step.x, step.shape, role="")


@converts("Transpose")
def _transpose(step: Step) -> Value:
    return step.x.transposed(step.attribute("perm", range(step.x.rank)[::-1]))


@converts("ShuffleChannel")
def _shuffle(step: Step) -> Value:
    return step.giving(step.shape, "ShuffleChannel", step.x, shuffle_channel_param={"group": step.attribute("group")})


@converts("Concat")
def _concat(step: Step) -> Value:
    first, *others = step.alike([step.value(position) for position in range(len(step.node.inputs))])
    if not others:
        return first
    axis = first.order[step.attribute("axis")]
    layer = step.add("Concat", first, *others, concat_param=None if axis == 1 else {"axis": axis})
    return first.resized(layer.name, step.shape)


def _split(step: Step, x: Value, axis: int, sizes: list[int]) -> list[Value]:
    if len(sizes) == 1:
        return [x]
    tops = [step.translation.builder.unique(f"{step.name}/{index}") for index in range(len(sizes))]
    fields = {"axis": x.order[axis], "slice_point": list(itertools.accumulate(sizes[:-1]))}
    step.add("Slice", x, top=tops, slice_param=fields)
    axis %= x.rank
    return [
        x.resized(top, (*x.shape[:axis], size, *x.shape[axis + 1 :])) for top, size in zip(tops, sizes, strict=True)
    ]


def _take(step: Step, x: Value, axis: int, part: range) -> Value:
    cells = x.shape[axis]
    if len(part) > 1 and part == range(cells)[::-1]:
        return step.keeping_shape("Reverse", x, reverse_param={"axis": [x.order[axis]]})
    if len(part) > 1 and part.step > 1 and len(part) * part.step == cells:
        folded = step.reshape(x, (*x.shape[:axis], len(part), part.step, *x.shape[axis + 1 :]))
        column = _take(step, folded, axis + 1, range(part.start, part.start + 1))
        return step.reshape(column, (*x.shape[:axis], len(part), *x.shape[axis + 1 :]))
    if not part or (len(part) > 1 and part.step != 1):
        raise UnimportableError(f"no layer takes {part} of an axis of {cells}")
    sizes = [part.start, len(part), cells - part.start - len(part)]
    return _split(step, x, axis, list(filter(None, sizes)))[1 if part.start else 0]


@converts("Split")
def _split_node(step: Step) -> list[Value]:
    axis = step.attribute("axis", 0)
    return _split(step, step.x, axis, [step.source.values[name].shape[axis] for name in step.node.outputs])


@converts("Slice")
def _slice(step: Step) -> Value:
    for position in range(1, len(step.node.inputs)):
        if step.has(position):
            step.constant(position)
    x = step.x
    for axis, part in sliced_range(step.source, step.node).items():
        x = _take(step, x, axis, part)
    return x


@converts("Gather")
def _gather(step: Step) -> Value:
    x, axis = step.x, step.attribute("axis", 0) % step.x.rank
    indices = step.constant(1).ravel() % x.shape[axis]
    if not indices.size or (np.diff(indices) != 1).any():
        raise UnimportableError("its indices have to be consecutive")
    return step.reshape(_take(step, x, axis, range(indices[0], indices[-1] + 1)), step.shape)


@converts("Tile", "Expand")
def _tile(step: Step) -> Value:
    x = step.reshape(step.x, (1,) * (len(step.shape) - step.x.rank) + step.x.shape)
    for axis, size in enumerate(step.shape):
        if size != x.shape[axis]:
            fields = {"axis": axis, "tiles": size // x.shape[axis]}
            x = step.giving((*x.shape[:axis], size, *x.shape[axis + 1 :]), "Tile", x, tile_param=fields)
    return x


@converts("DepthToSpace", "SpaceToDepth")
def _move_blocks(step: Step) -> Value:
    (num, channels, height, width), block = step.x.shape, step.attribute("blocksize")
    if step.node.operator == "SpaceToDepth":
        shape, order = (num, channels, height // block, block, width // block, block), (0, 3, 5, 1, 2, 4)
    elif step.attribute("mode", "DCR") == "DCR":
        shape, order = (num, block, block, channels // block**2, height, width), (0, 3, 4, 1, 5, 2)
    else:
        shape, order = (num, channels // block**2, block, block, height, width), (0, 1, 4, 2, 5, 3)
    return step.reshape(step.reshape(step.x, shape).transposed(order), step.shape)
