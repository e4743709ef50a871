"""Holds `caffe_pb2`, which is imported at its first use, because protobuf takes longer to import than this package."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import caffe_pb2 as caffe_pb2
else:

    def __getattr__(name: str) -> object:
        if name == "caffe_pb2":
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
