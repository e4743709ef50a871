"""The base class of Classifier and Detector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ._types import Array, FilePath
from .io import Transformer
from .layer import TEST
from .net import Net

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class ImageInputNet(Net):
    """A net whose one input takes images, with the Transformer that prepares them."""

    def __init__(
        self,
        model_file: FilePath,
        pretrained_file: FilePath | None,
        mean: ArrayLike | None,
        input_scale: float | None,
        raw_scale: float | None,
        channel_swap: Sequence[int] | None,
        precision: str,
    ) -> None:
        super().__init__(model_file, TEST, weights=pretrained_file, precision=precision)
        self.__has_weights_file = pretrained_file is not None
        if not self.inputs or len(self.blobs[self.inputs[0]].shape) != 4:
            raise ValueError(f"{model_file!s} has no input for images; give the net's deploy prototxt")
        name = self.inputs[0]
        self.transformer = Transformer({name: self.blobs[name].shape})
        self.transformer.set_transpose(name, (2, 0, 1))
        if mean is not None:
            self.transformer.set_mean(name, mean)
        if input_scale is not None:
            self.transformer.set_input_scale(name, input_scale)
        if raw_scale is not None:
            self.transformer.set_raw_scale(name, raw_scale)
        if channel_swap is not None:
            self.transformer.set_channel_swap(name, channel_swap)
        self.crop_dims = np.array(self.blobs[name].shape[2:])

    def _score(self, images: Iterable[Array]) -> Array:
        """Returns the net's first output for each image."""
        if self.__has_weights_file:
            self._require_weights()
        name = self.inputs[0]
        items = [self.transformer.preprocess(name, image) for image in images]
        return self.forward_all(None, **{name: items})[self.outputs[0]]
