"""The boxes and arrows of a drawing.

A layer that works in place joins the box before it, all blobs between two boxes make one arrow, and a crowd of like
layers side by side makes one box. A layer far from the data names what it reads of them, in place of an arrow. Without
all that, a net of hundreds of layers or tops cannot be read.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._definition import DeclaredLayer, Definition, ResolvedLayer
from .._types import Shape
from ..layer import TEST
from .shapes import find_shapes

_CROWD = 16
_FAR = 4  # Boxes.


@dataclass(eq=False)
class Box:
    layer: DeclaredLayer
    only_in: int | None  # The phase, if the drawing has both and the layer is in one.
    in_place: list[DeclaredLayer] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)  # Of the first tops, or all.
    sources: dict["Box", dict[str, None]] = field(default_factory=dict)  # The blobs that come from each, in order.
    far_data: dict[str, None] = field(default_factory=dict)  # Further bottoms, which have no arrow.
    others: int = 0  # The like layers that it stands for too.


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
                    box.sources.setdefault(boxes[producer.layer.index], {})[bottom] = None
    return [boxes[index] for index in sorted(boxes)]


def _redirect(box: Box, hosts: Mapping[Box, Box]) -> None:
    sources, box.sources = box.sources, {}
    for source, blobs in sources.items():
        box.sources.setdefault(hosts.get(source, source), {}).update(blobs)


def _join_in_place(boxes: Iterable[Box]) -> list[Box]:
    hosts: dict[Box, Box] = {}
    read: set[Box] = set()
    kept = []
    for box in boxes:
        _redirect(box, hosts)
        param, host = box.layer.param, next(iter(box.sources), box)
        is_in_place = len(param.top) == len(box.sources) == 1 and param.top == param.bottom == host.layer.param.top
        if is_in_place and host not in read and host.only_in == box.only_in and host.shapes == box.shapes:
            host.in_place.append(box.layer)
            hosts[box] = host
        else:
            kept.append(box)
            read.update(box.sources)
    return kept


def _depths(boxes: Iterable[Box]) -> dict[Box, int]:
    depths: dict[Box, int] = {}
    for box in boxes:
        depths[box] = max((depths[source] + 1 for source in box.sources), default=0)
    return depths


def _name_far_data(boxes: list[Box]) -> list[Box]:
    """Labels would otherwise run beside the whole net, once for each loss. Every source keeps an arrow."""
    linked = set()
    for box, depth in sorted(_depths(boxes).items(), key=lambda entry: entry[1]):
        for source in [source for source in box.sources if source.layer.is_source]:
            if depth > _FAR and source in linked:
                box.far_data |= box.sources.pop(source)
            linked.add(source)
    return boxes


def _join_crowds(boxes: list[Box]) -> list[Box]:
    levels: dict[int, list[Box]] = {}
    for box, depth in _depths(boxes).items():
        levels.setdefault(depth, []).append(box)
    hosts: dict[Box, Box] = {}
    for depth in sorted(levels):
        crowds: dict[object, list[Box]] = {}
        for box in levels[depth]:
            _redirect(box, hosts)
            types = tuple(layer.param.type for layer in [box.layer, *box.in_place])
            crowds.setdefault((types, box.only_in, frozenset(box.sources)), []).append(box)
        for host, *others in (crowd for crowd in crowds.values() if len(crowd) > _CROWD):
            host.others = len(others)
            for other in others:
                hosts[other] = host
                for source, blobs in other.sources.items():
                    host.sources[source].update(blobs)
    return [box for box in boxes if box not in hosts]


def arrange(
    definition: Definition,
    phases: Sequence[int],
    level: int | None = None,
    stages: Sequence[str] = (),
    stated: Mapping[str, Shape] | None = None,
) -> Diagram:
    """Warns if shapes are missing. A layer of both phases shows those of TEST, if they are known."""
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
    if problems and all(problems):  # One whole phase is enough.
        warnings.warn(f"some shapes are not shown: {problems[0][0]}", stacklevel=3)
    return Diagram(str(definition.param.name), _name_far_data(_join_crowds(_join_in_place(boxes))))
