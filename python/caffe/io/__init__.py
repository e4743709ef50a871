"""Converts between arrays and Caffe's messages, loads images, and prepares them for a net."""

from .images import load_image, oversample, resize, resize_image
from .messages import (
    array_to_blobproto,
    array_to_datum,
    arraylist_to_blobprotovector_str,
    blobproto_to_array,
    blobprotovector_str_to_arraylist,
    datum_to_array,
)
from .transformer import Transformer

__all__ = [
    "Transformer",
    "array_to_blobproto",
    "array_to_datum",
    "arraylist_to_blobprotovector_str",
    "blobproto_to_array",
    "blobprotovector_str_to_arraylist",
    "datum_to_array",
    "load_image",
    "oversample",
    "resize",
    "resize_image",
]


def __getattr__(name: str) -> object:
    """Provides `caffe.io.caffe_pb2`, which scripts that read mean files often use."""
    if name == "caffe_pb2":
        from ..proto import caffe_pb2

        return caffe_pb2
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
