"""A converter for each operator of ONNX that we can import."""

from . import arithmetic, products, recorded, shape, windows
from .step import CONVERTERS, Step, Translation, UnimportableError, Value

__all__ = [
    "CONVERTERS",
    "Step",
    "Translation",
    "UnimportableError",
    "Value",
    "arithmetic",
    "products",
    "recorded",
    "shape",
    "windows",
]
