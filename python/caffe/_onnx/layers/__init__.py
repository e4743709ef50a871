"""The converters, in a file for each kind of layer. A converter takes a CaffeLayer, adds nodes and returns the tops."""

from . import (  # noqa: F401
    activation,
    arithmetic,
    convolution,
    darknet,
    detection,
    forks,
    mxnet,
    normalization,
    pooling,
    recurrent,
    resampling,
    shape,
    situation,
    yolo,
)
from .converter import CONVERTERS, CaffeLayer, UnexportableError

__all__ = ["CONVERTERS", "CaffeLayer", "UnexportableError"]
