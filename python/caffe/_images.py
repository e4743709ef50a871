"""Takes images as users give them, and prepares them as a data layer would."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from . import _native
from ._types import AnyArray, Array, FilePath, Message, as_path

ImageSource: TypeAlias = FilePath | AnyArray  # A file, or RGB or grey pixels.


def load(image: ImageSource) -> _native.Image:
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


def listed(images: ImageSource | Iterable[ImageSource]) -> list[Path | AnyArray]:
    """Returns a list, given one image or several. A folder stands for the images in it, in the order of their names."""
    is_one = isinstance(images, str | bytes | os.PathLike) or (isinstance(images, np.ndarray) and images.ndim < 4)
    found: list[Path | AnyArray] = []
    for image in [images] if is_one else images:  # type: ignore[union-attr]
        if isinstance(image, str | bytes | os.PathLike):
            found += _native.find_images([as_path(image)])
        else:
            found.append(np.asarray(image))
    return found


@dataclass(frozen=True)
class PreparedImage:
    """A net's input. A point (x, y) of the image lies at `zoom` * (x, y) - `corner` in it."""

    values: Array
    zoom: tuple[float, float]
    corner: tuple[int, int]


class Preprocessor:
    """Resizes an image to `size`, unless that is (0, 0), and applies what is not random in a transform_param."""

    def __init__(self, transform: Message, named_in: FilePath, *, colour: bool, size: Sequence[int]) -> None:
        fixed = type(transform)()
        fixed.CopyFrom(transform)
        for field in ("mirror", "distort_param", "expand_param", "emit_constraint"):
            fixed.ClearField(field)
        self._native = _native.Preprocessor(fixed.SerializeToString(), as_path(named_in), colour, size[0], size[1])

    def __call__(self, image: Path | AnyArray) -> PreparedImage:
        values, stored, resized, (top, left) = self._native.apply(image if isinstance(image, Path) else load(image))
        return PreparedImage(values, (resized[1] / stored[1], resized[0] / stored[0]), (left, top))
