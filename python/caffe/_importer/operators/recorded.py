"""Restores a layer that our own export has recorded."""

from ..source import CAFFE_LAYER
from .step import Step, Value, converts


@converts(CAFFE_LAYER)
def _recorded(step: Step) -> list[Value]:
    original, builder = step.attribute("layer"), step.translation.builder
    bottoms = [step.plain(step.value(index)).blob for index in range(len(original.bottom))]
    layer = builder.add(original.type, original.name)
    name = layer.name
    layer.CopyFrom(original)
    layer.name, layer.bottom[:] = name, bottoms
    layer.top[:] = [name, *map(builder.unique, original.top[1:])]
    return [Value.of(blob, step.source.values[top].shape) for blob, top in zip(layer.top, original.top, strict=True)]
