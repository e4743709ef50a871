"""Classifies windows of images, as R-CNN does (Girshick et al., 2014)."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._image_net import ImageInputNet
from ._types import AnyArray, Array, FilePath, as_path
from .io import load_image, resize_image

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Detector(ImageInputNet):
    """A net that scores windows, each given as (top, left, bottom, right)."""

    def __init__(
        self,
        model_file: FilePath,
        pretrained_file: FilePath | None,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
        context_pad: int | None = None,
        *,
        precision: str = "fp32",
    ) -> None:
        """The outer `context_pad` pixels of the input show a window's surroundings. See also io.Transformer."""
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap, precision)
        self.configure_crop(context_pad)

    def configure_crop(self, context_pad: int | None) -> None:
        name = self.inputs[0]
        _, channels, height, width = self.blobs[name].shape
        if context_pad and not 0 < 2 * context_pad < min(height, width):
            raise ValueError(f"context_pad is {context_pad}, which leaves nothing of an input of {height} x {width}")
        self.context_pad = context_pad
        self.crop_dims = np.array([height, width, channels])
        # Context that lies beyond an image's edges is filled from this image, which the net sees as zeros.
        self.crop_mean = self.transformer.deprocess(name, np.zeros((channels, height, width)))

    def detect_windows(self, images_windows: Iterable[tuple[FilePath, Iterable[ArrayLike]]]) -> list[dict[str, Any]]:
        """Takes pairs of an image file and its windows. Returns each window's "filename", "window" and "prediction"."""
        detections: list[dict[str, Any]] = []
        for filename, given in images_windows:
            if not (windows := list(given)):
                continue
            image = load_image(filename, color=self.blobs[self.inputs[0]].channels != 1)
            scores = self._score(self.crop(image, window) for window in windows)
            detections += (
                {"window": window, "prediction": prediction, "filename": filename}
                for window, prediction in zip(windows, scores, strict=True)
            )
        return detections

    def detect_selective_search(self, image_fnames: Iterable[FilePath]) -> list[dict[str, Any]]:
        """Does `detect_windows` on the windows that the package selective_search_ijcv_with_python proposes."""
        files = [str(Path(as_path(name)).absolute()) for name in image_fnames]
        search = importlib.import_module("selective_search_ijcv_with_python")
        return self.detect_windows(zip(files, search.get_windows(files, cmd="selective_search_rcnn"), strict=True))

    def crop(self, im: Array, window: ArrayLike) -> Array:
        """Returns a window's pixels. With `context_pad`, it adds their surroundings and resizes to the net's input."""
        corners = np.asarray(window, np.float64).reshape(2, 2)
        inside = _cut(im, corners)
        if not self.context_pad:
            return inside

        size = self.crop_dims[:2]
        half = (corners[1] - corners[0] + 1) / 2
        reach = half * size / (size - 2 * self.context_pad)
        wide = np.round([corners[0] + half - reach, corners[0] + half + reach])
        visible = wide.clip(0, im.shape[:2])
        scale = size / (wide[1] - wide[0] + 1)
        start = np.round((visible[0] - wide[0]) * scale).astype(int)
        extent = np.minimum(np.round((visible[1] - visible[0] + 1) * scale).astype(int), size - start)
        framed = self.crop_mean.copy()
        _cut(framed, np.array([start, start + extent]))[...] = resize_image(_cut(im, visible), extent)
        return framed


def _cut(image: Array, corners: AnyArray) -> Array:
    (top, left), (bottom, right) = corners.clip(0).astype(int)
    part = image[top:bottom, left:right]
    if part.size == 0:
        raise ValueError(f"the window {corners.ravel().tolist()} has no pixel of an image of {image.shape[:2]}")
    return part
