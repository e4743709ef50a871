"""Finds objects in images, as `caffe detect` does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import _native
from ._images import ImageSource, load
from ._model import Model
from ._pass_lock import PassLock
from ._types import FilePath, as_integer, as_path


class Detection(NamedTuple):
    label: int
    name: str
    score: float
    box: tuple[float, float, float, float]  # Left, top, right and bottom, in pixels.


class BoxDetector:
    """Runs a net that ends in DetectionOutput, or a YOLO. An image is a file, a Pillow image or an array of pixels."""

    def __init__(
        self,
        model: FilePath,
        weights: FilePath | None = None,
        *,
        labels: FilePath | None = None,
        mean: float | Sequence[float] | None = None,
        scale: float | None = None,
        rgb: bool = False,
        input_height: int = 0,
        input_width: int = 0,
        precision: str = "fp32",
    ) -> None:
        """`model` is a folder, or a net.

        The options are the flags of `caffe detect`. The net sees (pixel - mean) * scale, for pixels of 0 to 255.

        A mean or a scale that is not given is the one that the weights were trained with, if they record it.
        """
        size = as_integer("input_height", input_height, bits=32), as_integer("input_width", input_width, bits=32)
        means = [] if mean is None else [float(m) for m in np.ravel(mean)]
        factor = None if scale is None else float(scale)
        files = Model.find(model, weights)
        self.__native = _native.Detector(
            files.net, files.require_weights(), precision, means, factor, bool(rgb), *size, files.preprocessing
        )
        names = files.labels if labels is None else as_path(labels)
        self.names = {} if names is None else _native.read_class_names(names, self.__native)
        self.__lock = PassLock()

    def detect(self, picture: ImageSource, threshold: float = 0.25) -> list[Detection]:
        """Returns the detections that score `threshold` or more, the best first."""
        loaded = load(picture)
        with self.__lock:
            found = self.__native.detect(loaded, float(threshold))
        return [
            Detection(label, self.names.get(label, str(label)), score, (left, top, right, bottom))
            for label, score, (left, top, right, bottom) in found
        ]

    @staticmethod
    def draw(picture: ImageSource, detections: Iterable[Detection], file: FilePath) -> None:
        """Writes the image with a labelled box for each detection, in the format of the file's extension."""
        detections = list(detections)
        if not all(np.isfinite([found.score, *found.box]).all() for found in detections):
            raise ValueError("a detection's score or box is not finite")
        drawing = load(picture)
        names = {found.label: found.name for found in detections}
        drawing.draw([(found.label, found.score, found.box) for found in detections], names)
        drawing.write(as_path(file))
