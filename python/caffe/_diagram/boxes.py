"""The boxes and arrows of a drawing.

Four simplifications keep a net of hundreds of layers or tops readable. A layer that works in place joins the box before
it. All blobs between two boxes make one arrow. Many parallel layers of the same type make one box. A layer that is far
from a data layer, or from many of its producers, lists the blobs that it reads from there, in place of long arrows.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._definition import DeclaredLayer, Definition, ResolvedLayer
from .._shapes import find_shapes
from .._types import Shape
from ..layer import TEST

_MAX_PARALLEL_BOXES = 16
_MAX_SHORT_ARROW = 4  # An arrow that spans more boxes than this is long.
_MAX_LONG_ARROWS = 4  # A box may have this many, unless they come from data layers.


@dataclass(eq=False)
class Box:
    layer: DeclaredLayer
    only_in: int | None  # The layer's phase, if the drawing shows both phases and the layer is in only one.
    in_place: list[DeclaredLayer] = field(default_factory=list)  # The layers that then work in place on its top.
    shapes: list[Shape] = field(default_factory=list)  # The shapes of the tops, up to the first unknown one.
    producers: dict["Box", dict[str, None]] = field(default_factory=dict)  # The blobs that it reads from each box.
    far_data: dict[str, None] = field(default_factory=dict)  # The bottoms that are listed instead of having an arrow.
    merged_count: int = 0  # The number of further parallel layers that this box stands for.


@dataclass
class Diagram:
    name: str
    boxes: list[Box]


def _make_boxes(nets: Mapping[int, list[ResolvedLayer]]) -> list[Box]:
    """Returns a box for each layer, in the file's order. The nets of the phases share the boxes of shared layers."""
    boxes: dict[int, Box] = {}
    for phase, net in nets.items():
        for resolved in net:
            layer = resolved.layer
            is_shared = layer.index in boxes or len(nets) == 1
            box = boxes.setdefault(layer.index, Box(layer, phase))
            box.only_in = None if is_shared else phase
            for bottom, producer in zip(layer.param.bottom, resolved.producers, strict=True):
                if producer:
                    box.producers.setdefault(boxes[producer.layer.index], {})[bottom] = None
    return [boxes[index] for index in sorted(boxes)]


def _redirect(box: Box, hosts: Mapping[Box, Box]) -> None:
    """Moves the start of each arrow into `box` from a merged box to the host that it was merged into."""
    producers, box.producers = box.producers, {}
    for producer, blobs in producers.items():
        box.producers.setdefault(hosts.get(producer, producer), {}).update(blobs)


def _merge_in_place(boxes: Iterable[Box]) -> list[Box]:
    hosts: dict[Box, Box] = {}
    read: set[Box] = set()
    kept = []
    for box in boxes:
        _redirect(box, hosts)
        param, host = box.layer.param, next(iter(box.producers), box)
        is_in_place = len(param.top) == len(box.producers) == 1 and param.top == param.bottom == host.layer.param.top
        if is_in_place and host not in read and host.only_in == box.only_in and host.shapes == box.shapes:
            host.in_place.append(box.layer)
            hosts[box] = host
        else:
            kept.append(box)
            read.update(box.producers)
    return kept


def _depths(boxes: Iterable[Box]) -> dict[Box, int]:
    depths: dict[Box, int] = {}
    for box in boxes:
        depths[box] = max((depths[producer] + 1 for producer in box.producers), default=0)
    return depths


def _name_far_data(boxes: list[Box]) -> list[Box]:
    """Replaces some long arrows with text. Each box keeps at least the shortest arrow that leaves it.

    An arrow for the ground truth would otherwise run beside the whole net, once for each loss. The arrows of a densely
    connected net would take Graphviz minutes to lay out.
    """
    linked: set[Box] = set()
    depths = _depths(boxes)
    for box in sorted(boxes, key=depths.__getitem__):
        far = [other for other in box.producers if other in linked and depths[box] - depths[other] > _MAX_SHORT_ARROW]
        linked.update(box.producers)
        for producer in far:
            if producer.layer.is_source or len(far) > _MAX_LONG_ARROWS:
                box.far_data |= box.producers.pop(producer)
    return boxes


def _merge_parallel(boxes: list[Box]) -> list[Box]:
    levels: dict[int, list[Box]] = {}
    for box, depth in _depths(boxes).items():
        levels.setdefault(depth, []).append(box)
    hosts: dict[Box, Box] = {}
    for depth in sorted(levels):
        groups: dict[object, list[Box]] = {}
        for box in levels[depth]:
            _redirect(box, hosts)
            types = tuple(layer.param.type for layer in [box.layer, *box.in_place])
            groups.setdefault((types, box.only_in, frozenset(box.producers)), []).append(box)
        for host, *others in (group for group in groups.values() if len(group) > _MAX_PARALLEL_BOXES):
            host.merged_count = len(others)
            for other in others:
                hosts[other] = host
                for producer, blobs in other.producers.items():
                    host.producers[producer].update(blobs)
    return [box for box in boxes if box not in hosts]


def arrange(
    definition: Definition,
    phases: Sequence[int],
    level: int | None = None,
    stages: Sequence[str] = (),
    stated: Mapping[str, Shape] | None = None,
) -> Diagram:
    """Returns the diagram of a net, and warns if shapes are missing. `stated` overrides the shapes of inputs.

    A layer that is in both phases shows its TEST shapes, if they are known.
    """
    nets = {phase: definition.resolve(phase, level, stages) for phase in phases}
    definition.check_input_names(stated or {}, (resolved.layer for net in nets.values() for resolved in net))
    if not (boxes := _make_boxes(nets)):
        raise definition.error(None, "there is no layer to draw; check the phase, the level and the stages")

    problems = []
    for phase in sorted(nets, key=lambda phase: phase != TEST):
        if any(not box.shapes and box.layer.param.top and box.only_in in (None, phase) for box in boxes):
            shapes, errors = find_shapes(definition, nets[phase], phase, stated or {})
            problems.append(errors)
            for box in boxes:
                box.shapes = box.shapes or shapes.get(box.layer.index, [])
    if problems and all(problems):  # There is no need to warn if one phase has all its shapes.
        warnings.warn(f"some shapes are not shown: {problems[0][0]}", stacklevel=3)
    return Diagram(str(definition.param.name), _name_far_data(_merge_parallel(_merge_in_place(boxes))))
