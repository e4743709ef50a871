"""Loads, resizes and crops images, which are arrays of height x width x channels."""

from __future__ import annotations

import urllib.parse
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING

import numpy as np

from .._types import AnyArray, Array, FilePath

if TYPE_CHECKING:
    import PIL.Image
    from numpy.typing import ArrayLike

_LUMINANCE = np.array([0.2125, 0.7154, 0.0721], np.float32)  # These are scikit-image's weights, from ITU-R BT.709.


def pixels_of(stored: PIL.Image.Image) -> Array:
    """Returns the upright pixels as one channel of grey or three of RGB, scaled to the range from 0 to 1."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(stored)
    if image.mode == "F" or image.mode.startswith("I"):
        pixels = np.array(image, np.float32)
        pixels /= 1 if image.mode == "F" else 65535
    else:
        # Pillow warns if a palette with transparency is converted straight to RGB.
        direct = image.convert("RGBA") if image.mode == "P" else image
        pixels = np.array(direct.convert("L" if image.mode in ("1", "L", "LA") else "RGB"), np.float32)
        pixels /= 255
    return np.atleast_3d(pixels)


def decode(file: FilePath | IO[bytes]) -> Array:
    from PIL import Image  # Only scripts that load images pay for this import.

    with Image.open(file) as stored:
        try:
            stored.load()
            return pixels_of(stored)
        except (OSError, SyntaxError, ValueError) as error:  # Pillow raises any of these, without the file's name.
            raise OSError(f"{file!s}: the image cannot be decoded: {error}") from error


def load_image(filename: FilePath | IO[bytes], color: bool = True) -> Array:
    """Returns an image with values from 0 to 1: red, green and blue, or one channel of grey if `color` is false.

    Alpha is dropped, and a photograph is turned upright by its Exif orientation, as in the data layers.
    """
    if isinstance(filename, str) and filename.startswith("file:"):
        filename = urllib.parse.unquote(urllib.parse.urlsplit(filename).path, errors="surrogateescape")
    pixels = decode(filename)
    if pixels.shape[2] == 1:
        return pixels.repeat(3 if color else 1, axis=2)
    return pixels if color else (pixels @ _LUMINANCE)[:, :, np.newaxis]


def _tap_weights(distance: AnyArray, cubic: bool) -> AnyArray:
    """Returns the weights of pixels at these distances, for linear or Catmull-Rom cubic interpolation."""
    if not cubic:
        return 1 - distance
    near = (1.5 * distance - 2.5) * distance**2 + 1
    far = ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
    return np.where(distance <= 1, near, far)


def _resize_axis(image: Array, axis: int, size: int, order: int, align_corners: bool) -> Array:
    old = image.shape[axis]
    positions = np.linspace(0, old - 1, size) if align_corners else (np.arange(size) + 0.5) * old / size - 0.5

    def take(pixels: AnyArray) -> Array:
        return image.take(pixels.astype(np.intp), axis, mode="clip")

    if order == 0:
        return take(np.floor(positions + 0.5))
    weight_shape = (size,) + (1,) * (image.ndim - axis - 1)
    resized = np.zeros((*image.shape[:axis], size, *image.shape[axis + 1 :]), np.float32)
    for step in (0, 1) if order == 1 else (-1, 0, 1, 2):
        pixels = np.floor(positions) + step
        resized += take(pixels) * _tap_weights(np.abs(positions - pixels), order > 1).astype(np.float32).reshape(
            weight_shape
        )
    return resized


def resize_image(im: ArrayLike, new_dims: Sequence[int] | AnyArray, interp_order: int = 1) -> Array:
    """Resizes to (height, width). Order 0 takes the nearest pixel, 1 is bilinear, and higher orders are bicubic.

    As in Caffe, an image of 1 or 3 channels is resized with its outer edges aligned. Any other is resized with the
    centres of its corner pixels aligned.
    """
    image = np.asarray(im, np.float32)
    if image.ndim not in (2, 3) or image.size == 0:
        raise ValueError(f"the image has the shape {image.shape}; give one of (height, width, channels)")
    if len(new_dims) < 2 or min(new_dims[:2]) < 1 or interp_order < 0:
        raise ValueError(f"cannot resize to {tuple(new_dims)} with the order {interp_order}")
    align_corners = image.ndim == 3 and image.shape[2] not in (1, 3)
    resized = image
    for axis in (0, 1):
        resized = _resize_axis(resized, axis, int(new_dims[axis]), interp_order, align_corners)
    return np.clip(resized, image.min(), image.max(), out=resized)


def resize(image: ArrayLike, output_shape: Sequence[int], order: int = 1, preserve_range: bool = False) -> AnyArray:
    """Stands in for scikit-image's function, which Caffe's module shows. Integers become fractions of their range."""
    pixels = np.asarray(image)
    if tuple(output_shape[2:]) not in ((), pixels.shape[2:]):
        raise ValueError(f"cannot resize {pixels.shape} to {tuple(output_shape)}; keep the number of channels")
    top = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" and not preserve_range else 1
    planes = [resize_image(plane, output_shape, order) for plane in np.moveaxis(np.atleast_3d(pixels), 2, 0)]
    return np.reshape(np.stack(planes, axis=2).astype(np.float64) / top, (*output_shape[:2], *pixels.shape[2:]))


def centre_crop(image: Array, crop_dims: Sequence[int] | AnyArray) -> Array:
    height, width = map(int, crop_dims)
    if height > image.shape[0] or width > image.shape[1]:
        raise ValueError(f"cannot crop {height} x {width} from an image of {image.shape[0]} x {image.shape[1]}")
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


def oversample(images: Iterable[ArrayLike], crop_dims: Sequence[int] | AnyArray) -> Array:
    """Returns ten crops of each image: its four corners and its centre, followed by their mirror images."""
    crops: list[Array] = []
    for image in (np.asarray(image, np.float32) for image in images):
        centre = centre_crop(image, crop_dims)
        height, width = centre.shape[:2]
        five = [rows[:, x] for rows in (image[:height], image[-height:]) for x in (np.s_[:width], np.s_[-width:])]
        five.append(centre)
        crops += five + [crop[:, ::-1] for crop in five]
    return np.stack(crops)
