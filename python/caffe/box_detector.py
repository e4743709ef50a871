"""Finds objects in images, as `caffe detect` does."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import _native
from ._pass_lock import PassLock
from ._types import AnyArray, FilePath, as_integer, as_path


class Detection(NamedTuple):
    label: int
    name: str
    score: float
    box: tuple[float, float, float, float]  # Left, top, right and bottom, in pixels.


def _load(image: FilePath | AnyArray) -> _native.Image:
    if isinstance(image, str | bytes | os.PathLike):
        return _native.Image.read(as_path(image))
    pixels = np.atleast_3d(image)
    if np.ndim(image) not in (2, 3) or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise ValueError(f"the image has the shape {np.shape(image)}; give height x width x 1, 3 or 4 channels")
    if pixels.dtype != np.uint8:
        if pixels.dtype.kind != "f":
            raise ValueError(f"the image holds {pixels.dtype}; give uint8, or floats from 0 to 1")
        if not (pixels.min() >= 0 and pixels.max() <= 1):
            raise ValueError(f"the image runs from {pixels.min()} to {pixels.max()}; give floats from 0 to 1, or uint8")
        pixels = np.rint(pixels * 255).astype(np.uint8)
    return _native.Image.from_bgr(np.ascontiguousarray(pixels[:, :, [0, 0, 0] if pixels.shape[2] == 1 else [2, 1, 0]]))


class BoxDetector:
    """Runs a net that ends in DetectionOutput, or a YOLO. An image is a file, or an array of RGB or grey pixels."""

    def __init__(
        self,
        model: FilePath,
        weights: FilePath,
        *,
        labels: FilePath | None = None,
        mean: float | Sequence[float] | None = None,
        scale: float | None = None,
        rgb: bool = False,
        input_height: int = 0,
        input_width: int = 0,
        precision: str = "fp32",
    ) -> None:
        """The options are the flags of `caffe detect`. The net sees (pixel - mean) * scale, for pixels of 0 to 255.

        A mean or a scale that is not given is the one that the weights were trained with, if they record it.
        """
        size = as_integer("input_height", input_height, bits=32), as_integer("input_width", input_width, bits=32)
        means = [] if mean is None else [float(m) for m in np.ravel(mean)]
        factor = None if scale is None else float(scale)
        self.__native = _native.Detector(as_path(model), as_path(weights), precision, means, factor, bool(rgb), *size)
        self.names = {} if labels is None else _native.read_class_names(as_path(labels), self.__native)
        self.__lock = PassLock()

    def detect(self, picture: FilePath | AnyArray, threshold: float = 0.25) -> list[Detection]:
        """Returns the detections that score `threshold` or more, the best first."""
        loaded = _load(picture)
        with self.__lock:
            found = self.__native.detect(loaded, float(threshold))
        return [
            Detection(label, self.names.get(label, str(label)), score, (left, top, right, bottom))
            for label, score, (left, top, right, bottom) in found
        ]

    @staticmethod
    def draw(picture: FilePath | AnyArray, detections: Iterable[Detection], file: FilePath) -> None:
        """Writes the image with a labelled box for each detection, in the format of the file's extension."""
        detections = list(detections)
        if not all(np.isfinite([found.score, *found.box]).all() for found in detections):
            raise ValueError("a detection's score or box is not finite")
        drawing = _load(picture)
        names = {found.label: found.name for found in detections}
        drawing.draw([(found.label, found.score, found.box) for found in detections], names)
        drawing.write(as_path(file))
