"""The converters, a file for each family of layers. Each takes a Site, adds nodes and returns the tops."""

from . import (  # noqa: F401
    activation,
    arithmetic,
    convolution,
    detection,
    normalization,
    pooling,
    recurrent,
    resampling,
    shape,
    situation,
    yolo,
)
from .site import CONVERTERS, Site, UnexportableError

__all__ = ["CONVERTERS", "Site", "UnexportableError"]
