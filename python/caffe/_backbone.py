"""Cuts the classifier off an image net, so that what remains can carry another head."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import _native
from ._definition import DeclaredLayer, Definition, ResolvedLayer, Top
from ._shapes import find_shapes
from ._types import FilePath, Message, Shape
from .layer import TEST, TRAIN

_USUAL_SIDE = 224


@dataclass(frozen=True)
class FeatureMap:
    name: str
    shape: Shape  # Channels, height and width.
    layers: list[Message]  # The layers that compute it in either phase, with their rules.
    test_layers: list[Message]


class Backbone:
    """An image net. `side` overrides the height and width of its input."""

    def __init__(self, file: FilePath, side: int | None = None) -> None:
        self._definition = Definition(file)
        self._phases = {phase: self._definition.resolve(phase) for phase in (TRAIN, TEST)}
        self._nodes = {node.layer: node for node in self._phases[TEST]}
        source = next((layer for layer in self._nodes if layer.is_source), None)
        if source is None:
            raise self._definition.error(None, "its TEST net has no input; give an image classifier's prototxt")
        self.input: str = source.param.top[0]
        self.transform: Message = source.param.transform_param if source.param.HasField("transform_param") else None
        self.input_shape = self._input_shape(source, side)
        self._shapes, self._problems = find_shapes(
            self._definition, self._phases[TEST], TEST, {self.input: (1, *self.input_shape)}
        )

    def find(self, blob: str | None = None) -> Top:
        """Returns the last write of a blob, or by default the last feature map before the classifier."""
        tops = {name: Top(layer, index) for layer in self._nodes for index, name in enumerate(layer.param.top)}
        if blob is not None:
            if blob not in tops:
                raise self._definition.error(None, f'it has no blob "{blob}"{_native.did_you_mean(blob, [*tops])}')
            if len(self._shape_of(tops[blob])) != 4:
                raise self._definition.error(tops[blob].layer, f'"{blob}" is no feature map; name a blob of four axes')
            return tops[blob]
        weighted = [layer for layer in self._nodes if layer.param.type in ("InnerProduct", "Convolution")]
        top = self.source_of(weighted[-1]) if weighted else None
        while top and not top.layer.is_source:
            shape = self._shape_of(top)
            if len(shape) == 4 and shape[2] * shape[3] > 1:
                return top
            top = self.source_of(top.layer)
        raise self._definition.error(None, "it computes no feature map before a classifier; name one with --features")

    def classifier(self) -> tuple[DeclaredLayer, Top]:
        """Returns the last layer with a matrix of weights, and the top that it reads."""
        weighted = [layer for layer in self._nodes if layer.param.type in ("InnerProduct", "Convolution")]
        if not (top := self.source_of(weighted[-1]) if weighted else None) or top.layer.is_source:
            raise self._definition.error(None, "it computes no features before a classifier")
        return weighted[-1], top

    def source_of(self, layer: DeclaredLayer) -> Top | None:
        """Returns the top that a layer reads first."""
        return next(iter(self._nodes[layer].producers), None)

    def is_flattened(self, top: Top) -> bool:
        """Whether the net takes this map whole, as VGG does, and does not average it, as ResNet does."""
        readers = (layer for layer, node in self._nodes.items() if top in node.producers)
        return any(layer.param.type in ("InnerProduct", "Flatten") for layer in readers)

    def cut_at(self, top: Top) -> FeatureMap:
        name = top.layer.param.top[top.position]
        in_test = self._ancestors(self._phases[TEST], [top.layer])
        writers = [node.layer for node in self._phases[TRAIN] if name in node.layer.param.top]
        has_twin = {layer.param.name for layer in in_test}  # A layer may be written twice, once for each phase.
        ends = [layer for layer in writers if layer.index <= top.layer.index or layer.param.name in has_twin]
        in_either = in_test | self._ancestors(self._phases[TRAIN], ends)
        layers = [layer for layer in self._definition.layers if layer in in_either]
        test_layers = [layer.copy().param for layer in layers if layer in in_test]
        for param in test_layers:
            del param.include[:], param.exclude[:]
        return FeatureMap(name, self._shape_of(top)[1:], [layer.param for layer in layers], test_layers)

    def _ancestors(self, net: Sequence[ResolvedLayer], ends: Iterable[DeclaredLayer]) -> set[DeclaredLayer]:
        needed = set(ends)
        for node in reversed(net):
            for top in filter(None, node.producers if node.layer in needed else []):
                if top.layer.is_source and top.layer.param.top[top.position] != self.input:
                    raise self._definition.error(node.layer, f'it needs another input than the images "{self.input}"')
                needed.add(top.layer)
        return {layer for layer in needed if not layer.is_source}

    def _input_shape(self, source: DeclaredLayer, side: int | None) -> Shape:
        param = source.param
        stated = tuple(param.input_param.shape[0].dim[1:]) if param.input_param.shape else ()
        crop = param.transform_param.crop_size or _USUAL_SIDE
        channels, *size = stated or (3, crop, crop)
        if len(size) != 2 or channels not in (1, 3):
            raise self._definition.error(source, "its first top has to be images of 1 or 3 channels")
        return (channels, side, side) if side else (channels, *size)

    def _shape_of(self, top: Top) -> Shape:
        shapes = self._shapes.get(top.layer.index, [])
        if top.position < len(shapes):
            return shapes[top.position]
        if self._problems:
            raise self._problems[-1]
        raise self._definition.error(top.layer, "its shape cannot be known without running it or what comes before")
