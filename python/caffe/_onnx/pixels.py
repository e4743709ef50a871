"""Puts a model's preprocessing into its export, which then takes RGB pixels from 0 to 255."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._definition import Definition
from .._model import colours_of
from .._types import Array, Message, Shape
from .graph import Tensor


def for_pixels(transform: Message) -> Message:
    """Returns what is left for the caller of such an export to do."""
    rest = type(transform)()
    rest.CopyFrom(transform)
    for field, _ in colours_of(transform).ListFields():
        rest.ClearField(field.name)
    rest.rgb = True
    return rest


@dataclass(frozen=True)
class PixelInput:
    name: str
    order: list[int]  # The net's channels, as indices into the pixels'.
    mean: Array
    scale: Array

    @staticmethod
    def of(definition: Definition, inputs: Mapping[str, Shape], transform: Message | None) -> "PixelInput":
        name, shape = next(iter(inputs.items()), ("", ()))
        if len(shape) != 4 or shape[1] not in (1, 3):
            raise definition.error(None, "its first input is not images of 1 or 3 channels; leave --preprocess out")
        if transform is None or transform.mean_file:
            remedy = "put a preprocessing.prototxt with a mean_value into the model's folder, or leave --preprocess out"
            raise definition.error(None, f"it states no preprocessing by channel; {remedy}")
        mean, deviation = list(transform.mean_value) or [0], list(transform.std_value) or [1]
        if {len(mean), len(deviation)} - {1, shape[1]} or not min(deviation) > 0:
            raise definition.error(
                None, f"the mean {mean} and the deviation {deviation} do not suit {shape[1]} channels"
            )
        by_channel = (
            np.array(values, np.float32).reshape(-1, 1, 1) for values in (mean, transform.scale / np.array(deviation))
        )
        return PixelInput(name, list(range(shape[1]))[:: 1 if transform.rgb else -1], *by_channel)

    def apply(self, pixels: Tensor) -> Tensor:
        pixels.graph.scope = "preprocessing"
        ordered = pixels if self.order == sorted(self.order) else pixels.op("Gather", self.order, axis=1)
        values = (ordered - self.mean) * self.scale
        values.shape = pixels.shape
        return values

    def undo(self, values: Array) -> Array:
        return np.ascontiguousarray((values / self.scale + self.mean)[:, self.order], np.float32)
