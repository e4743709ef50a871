"""Runs a deployment in the library. That supplies the shapes, weights and constants, and the results to match."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from .._definition import DeclaredLayer, shapes_of
from .._rewriting import clear_fillers
from .._types import Array, Shape
from ..error import Error
from ..layer import TEST
from .deployment import Deployment


class Reference:
    def __init__(self, deployment: Deployment, weights: Sequence[str]) -> None:
        self.deployment = deployment
        definition, layers = deployment.definition, deployment.layers
        self._net = self._loaded = definition.build(deployment.loadable, TEST)
        for file in weights:
            self._loaded.load(file)
        if len(layers) < len(deployment.loadable):
            copies = [layer.copy() for layer in layers]
            for layer in copies:
                clear_fillers(layer)
            self._net = definition.build(copies, TEST)
            self._net.share_with(self._loaded)

        blobs = self._net.blobs()
        self._blobs = {name: blob for name, blob, _ in blobs if blob}
        # The net inserts Split layers, which shifts the indices, so each declared layer is found by its first top.
        self._built = self._net.take_layers()
        producers = {blobs[tops[0]][0]: i for i, (_, _, _, _, tops, _, _) in enumerate(self._built) if tops}
        self._ids = {layer: producers[layer.param.top[0]] for layer in layers}
        self._bottoms = {layer: [blobs[blob][0] for blob in self._built[i][3]] for layer, i in self._ids.items()}

        for layer in layers:
            if self.weights(layer) and not weights:
                raise definition.error(layer, "it has parameters, but no weights are given; add --weights")
            if not all(np.isfinite(array).all() for array in self.weights(layer)):
                raise definition.error(layer, "its weights are not all finite; use those of an earlier snapshot")
        self._loaded.require_weights([layer.param.name for layer in layers])

    def weights(self, layer: DeclaredLayer) -> list[Array]:
        return [blob.data() for blob in self._built[self._ids[layer]][5]]

    def shapes(self, inputs: Mapping[str, Shape]) -> dict[str, Shape] | None:
        """Returns the shapes of all blobs for inputs of these shapes, or None if the net does not accept them."""
        for name, shape in inputs.items():
            self._blobs[name].reshape(shape)
        try:
            self._net.reshape()
        except Error:
            return None
        return shapes_of(self._net)

    def evaluate(self, layer: DeclaredLayer) -> list[Array]:
        """Returns the tops of a layer that does not depend on its bottoms' values."""
        self._net.forward(self._ids[layer], self._ids[layer])
        return [self._blobs[top].data().copy() for top in layer.param.top]

    def recorded_transform(self) -> bytes | None:
        return self._loaded.recorded_transform()

    def reset_state(self) -> None:
        self._net.reset_state()

    def forward(
        self, inputs: Mapping[str, Array], stops: Collection[DeclaredLayer], visit: Callable[[str, Array], None]
    ) -> dict[str, Array]:
        """Returns the outputs. Before each layer in `stops` runs, `visit` gets its bottoms and may change them."""
        for name, array in inputs.items():
            self._blobs[name].reshape(array.shape)
            self._blobs[name].data()[...] = array
        start = 0
        for layer in stops:
            self._net.forward(start, self._ids[layer] - 1)
            start = self._ids[layer]
            for name, built in zip(layer.param.bottom, self._bottoms[layer], strict=True):
                visit(name, self._blobs[built].data())
        self._net.forward(start, len(self._built) - 1)
        return {name: self._blobs[name].data().copy() for name in self.deployment.outputs}
