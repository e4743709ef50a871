"""Runs an export in ONNX Runtime, and compares the result with the net's own forward pass."""

from collections.abc import Iterator, Mapping

import numpy as np
import onnxruntime

from .._definition import DeclaredLayer
from .._types import Array
from ..error import Error
from .agreement import TOLERANCE, difference_from
from .axes import resized
from .model import serialize
from .reference import Reference
from .samples import make_samples
from .session import open_session
from .translation import Translation

_DISCONTINUOUS = (
    "ArgMax",
    "DetectionOutput",
    "Filter",
    "MILFrameLoss",
    "MultiBoxDetection",
    "Proposal",
    "ROIPooling",
    "Threshold",
    "YoloDetectionOutput",
)


def _is_discontinuous(layer: DeclaredLayer) -> bool:
    """Returns whether a rounding error in the layer's bottoms can change its tops altogether."""
    return layer.param.type in _DISCONTINUOUS or (layer.param.type == "Pooling" and len(layer.param.top) == 2)


def _batches(translation: Translation, reference: Reference, given: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    """Yields the inputs to check with: one batch, and if the model has dynamic sizes, another with those doubled.

    If no arrays are given, the dynamic sizes of the first batch are 1, provided that the net accepts that.
    """
    deployment, inputs = reference.deployment, reference.deployment.inputs
    axes = [axis for size in translation.dynamic_sizes for axis in size.axes]
    if not given and reference.shapes(resized(inputs, axes, 1)):
        inputs = resized(inputs, axes, 1)
    for seed, sizes in enumerate([inputs, resized(inputs, axes)] if axes else [inputs]):
        batch = make_samples(deployment, reference.shapes(sizes) or {}, seed)
        for name in batch.keys() & given.keys():
            repeats = [size // max(old, 1) for size, old in zip(sizes[name], given[name].shape, strict=True)]
            batch[name] = np.tile(given[name], repeats).astype(np.float32)
        yield batch


class _Comparison:
    def __init__(self, translation: Translation, reference: Reference) -> None:
        self.graph, self.reference = translation.graph, reference
        self.stops = [layer for layer in reference.deployment.layers if _is_discontinuous(layer)]
        watched = [bottom for layer in self.stops for bottom in layer.param.bottom if bottom not in self.graph.inputs]
        self.names = list(dict.fromkeys([*watched, *self.graph.outputs]))
        self.model = serialize(self.graph, watched)
        self.session: onnxruntime.InferenceSession | None = None
        self.largest = 0.0
        self.pixels = translation.pixels

    def run(self, inputs: Mapping[str, Array], states: Mapping[str, Array]) -> dict[str, Array]:
        """Runs both the model and the net, and compares their results. Returns the states for the next run."""
        pixels = {self.pixels.name: self.pixels.undo(inputs[self.pixels.name])} if self.pixels else {}
        try:
            self.session = self.session or open_session(self.model)
            theirs = dict(zip(self.names, self.session.run(self.names, {**inputs, **pixels, **states}), strict=True))
        except Exception as error:  # ONNX Runtime's exceptions have no other common base.
            problem = f"ONNX Runtime cannot run the export ({error}); --nocheck writes it all the same"
            raise self.reference.deployment.definition.error(None, problem) from None

        # A discontinuous layer gets exactly the values that it had in ONNX Runtime, so that both break ties alike.
        def align(name: str, ours: Array) -> None:
            if name in theirs:
                self.compare(name, ours, theirs[name])
                ours[...] = theirs[name]

        for name, ours in self.reference.forward(inputs, self.stops, align).items():
            self.compare(name, ours, theirs[name])
        return {state: theirs[output] for state, output in self.graph.states.items()}

    def compare(self, name: str, ours: Array, theirs: Array) -> None:
        if ours.shape != theirs.shape:
            raise self.failure(name, f"has the shape {theirs.shape} in ONNX Runtime, but {ours.shape} here")
        finite = np.isfinite(ours)
        if ours.size and not finite.any():
            raise self.failure(name, "has no finite value to compare; see that the weights are this net's")
        if not np.array_equal(finite, np.isfinite(theirs)):
            raise self.failure(name, "is not finite in the same places in ONNX Runtime as here")
        if (difference := difference_from(ours, theirs)) > TOLERANCE:
            raise self.failure(name, f"differs in ONNX Runtime by {difference:.2g} of its largest value")
        self.largest = max(self.largest, difference)

    def failure(self, blob: str, problem: str) -> Error:
        deployment = self.reference.deployment
        producer = next(layer for layer in deployment.layers if blob in layer.param.top)
        return deployment.definition.error(producer, f'"{blob}" {problem}; --nocheck writes the export all the same')


def compare(translation: Translation, reference: Reference, given: Mapping[str, Array]) -> float:
    """Returns the largest difference, relative to its blob's largest value. Raises an Error if that is too large."""
    comparison = _Comparison(translation, reference)
    for batch in _batches(translation, reference, given):
        reference.reset_state()
        if states := comparison.run(batch, {}):
            comparison.run(batch, states)
    return comparison.largest
