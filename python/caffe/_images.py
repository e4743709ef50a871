"""Takes images as users give them, and prepares them as a data layer would."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

import numpy as np

from . import _native
from ._types import AnyArray, Array, FilePath, Message, as_path
from .error import Error
from .io.images import decode, pixels_of

if TYPE_CHECKING:
    import PIL.Image

# An array holds RGB or grey pixels.
ImageSource: TypeAlias = "FilePath | IO[bytes] | PIL.Image.Image | AnyArray"

DATA_LAYER_SUFFIXES = {
    ".bmp",
    ".jfif",
    ".jpe",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".pnm",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
PILLOW_SUFFIXES = {".avif", ".gif", ".heic", ".heif", ".jp2", ".tga"}  # Pillow reads HEIF only with a plugin.


def is_one_image(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim < 4
    return isinstance(images, str | bytes | os.PathLike) or hasattr(images, "read") or hasattr(images, "getbands")


def images_below(folder: Path) -> list[Path]:
    """Returns the images in a folder and its subfolders, in the order of their paths. Hidden ones do not count."""
    found, seen = [], set()
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = [name for name in folders if is_visible(name) and os.path.realpath(Path(parent, name)) not in seen]
        found += [Path(parent, name) for name in files if is_visible(name)]
    return sorted(file for file in found if file.suffix.lower() in DATA_LAYER_SUFFIXES | PILLOW_SUFFIXES)


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir")


def _raise(error: OSError) -> None:
    raise error


def _is_for_pillow(file: str) -> bool:
    """Tells by its content whether a file is of a format that only Pillow reads."""
    import PIL.Image

    with contextlib.suppress(OSError, ValueError, PIL.Image.DecompressionBombError), PIL.Image.open(file) as image:
        return image.format in ("AVIF", "GIF", "HEIF", "JPEG2000", "TGA")
    return False


def load(image: ImageSource) -> _native.Image:
    if isinstance(image, str | bytes | os.PathLike):
        try:
            return _native.Image.read(as_path(image))
        except Error:
            if not _is_for_pillow(as_path(image)):
                raise
        image = decode(as_path(image))
    elif hasattr(image, "getbands"):
        image = pixels_of(image)
    elif hasattr(image, "read"):
        image = decode(image)  # type: ignore[arg-type]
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
    found: list[Path | AnyArray] = []
    for image in [images] if is_one_image(images) else images:  # type: ignore[union-attr]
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
        for field in (
            "mirror",
            "distort_param",
            "expand_param",
            "emit_constraint",
            "random_resized_crop",
            "color_jitter",
        ):
            fixed.ClearField(field)
        self._native = _native.Preprocessor(fixed.SerializeToString(), as_path(named_in), colour, size[0], size[1])

    def __call__(self, image: Path | AnyArray | _native.Image) -> PreparedImage:
        source = image if isinstance(image, Path | _native.Image) else load(image)
        values, stored, resized, (top, left) = self._native.apply(source)
        return PreparedImage(values, (resized[1] / stored[1], resized[0] / stored[0]), (left, top))
