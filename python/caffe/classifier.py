"""Classifies whole images."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ._image_net import ImageInputNet
from ._types import Array, FilePath
from .io import images

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Classifier(ImageInputNet):
    """A net that resizes, crops and prepares the images that it is given."""

    def __init__(
        self,
        model_file: FilePath,
        pretrained_file: FilePath | None,
        image_dims: Sequence[int] | None = None,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
        *,
        precision: str = "fp32",
    ) -> None:
        """Images are resized to `image_dims`, by default the input's size. See io.Transformer for the other steps."""
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap, precision)
        self.image_dims = self.crop_dims if image_dims is None else image_dims

    def predict(self, inputs: Iterable[ArrayLike], oversample: bool = True) -> Array:
        """Returns each image's scores, averaged over ten crops. If `oversample` is false, only the centre is used."""
        resized = [images.resize_image(image, self.image_dims) for image in inputs]
        if not oversample:
            return self._score(images.centre_crop(image, self.crop_dims) for image in resized)
        scores = self._score(images.oversample(resized, self.crop_dims))
        means: Array = scores.reshape(len(resized), 10, -1).mean(axis=1)
        return means
