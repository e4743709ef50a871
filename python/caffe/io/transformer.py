"""Prepares images for a net's inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._types import AnyArray, Array
from .images import resize_image

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Transformer:
    """Resizes, transposes, swaps channels, scales, subtracts a mean and scales again, as set for each input."""

    def __init__(self, inputs: Mapping[str, Sequence[int]]) -> None:
        """`inputs` has the shape of each input's blob: (batch, channels, height, width)."""
        self.inputs = inputs
        self.transpose: dict[str, Sequence[int]] = {}
        self.channel_swap: dict[str, Sequence[int]] = {}
        self.raw_scale: dict[str, float] = {}
        self.mean: dict[str, AnyArray] = {}
        self.input_scale: dict[str, float] = {}

    def preprocess(self, in_: str, data: ArrayLike) -> Array:
        """Converts an image of height x width x channels into a new array for one item of the input `in_`."""
        size = self._item_shape(in_)[1:]
        item = np.array(data, np.float32)
        if item.ndim == 2 and len(self.transpose.get(in_, ())) == 3:
            item = item[:, :, np.newaxis]
        if item.shape[:2] != size:
            item = resize_image(item, size)
        if in_ in self.transpose:
            item = item.transpose(self.transpose[in_])
        if in_ in self.channel_swap:
            item = item[list(self.channel_swap[in_])]
        item *= self.raw_scale.get(in_, 1)
        item -= self.mean.get(in_, 0)
        item *= self.input_scale.get(in_, 1)
        return item

    def deprocess(self, in_: str, data: ArrayLike) -> Array:
        """Undoes `preprocess`, except for the resizing."""
        axes = len(self._item_shape(in_))
        item = np.array(data, np.float32)
        item = item.reshape(item.shape[-axes:]) if item.ndim >= axes else np.array(item, ndmin=axes)
        item /= self.input_scale.get(in_, 1)
        item += self.mean.get(in_, 0)
        item /= self.raw_scale.get(in_, 1)
        if in_ in self.channel_swap:
            item = item[np.argsort(self.channel_swap[in_])]
        if in_ in self.transpose:
            item = item.transpose(np.argsort(self.transpose[in_]))
        return item

    def set_transpose(self, in_: str, order: Sequence[int]) -> None:
        """Sets the order of the axes. For example, (2, 0, 1) moves an image's channels to the front."""
        axes = len(self._item_shape(in_))
        if sorted(order) != list(range(axes)):
            raise ValueError(f'the order is {tuple(order)}; name each of the {axes} axes of an item of "{in_}" once')
        self.transpose[in_] = order

    def set_channel_swap(self, in_: str, order: Sequence[int]) -> None:
        """Sets the order of the channels. For example, (2, 1, 0) turns RGB into BGR."""
        channels = self._item_shape(in_)[0]
        if len(order) != channels:
            raise ValueError(f'the order is {tuple(order)}, but "{in_}" has {channels} channels')
        self.channel_swap[in_] = order

    def set_raw_scale(self, in_: str, scale: float) -> None:
        """Sets the factor that applies before the mean is subtracted. Use 255 for a net that was trained on bytes."""
        self._item_shape(in_)
        self.raw_scale[in_] = scale

    def set_mean(self, in_: str, mean: ArrayLike) -> None:
        """Sets the mean: a value for each channel, or an image of channels x height x width, which is resized."""
        channels, *size = self._item_shape(in_)
        given = np.asarray(mean)
        values = given[:, np.newaxis, np.newaxis] if given.ndim == 1 else np.array(given, ndmin=3)
        if values.ndim == 4 and len(values) == 1:  # A mean file has a leading axis of size 1.
            values = values[0]
        if values.ndim != 3 or len(values) != channels:
            raise ValueError(f'the mean has the shape {given.shape}, but "{in_}" has {channels} channels')
        if list(values.shape[1:]) not in (size, [1, 1]):
            values = resize_image(values.transpose(1, 2, 0), size).transpose(2, 0, 1)
        self.mean[in_] = values

    def set_input_scale(self, in_: str, scale: float) -> None:
        """Sets the factor that applies after the mean is subtracted."""
        self._item_shape(in_)
        self.input_scale[in_] = scale

    def _item_shape(self, in_: str) -> tuple[int, ...]:
        if in_ not in self.inputs:
            raise ValueError(f'"{in_}" is not one of the inputs, which are {list(self.inputs)}')
        return tuple(self.inputs[in_])[1:]
