"""Converts between arrays and the messages BlobProto and Datum."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsInt

import numpy as np

from .. import proto
from .._types import AnyArray

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..proto import caffe_pb2


def blobproto_to_array(blob: caffe_pb2.BlobProto, return_diff: bool = False) -> AnyArray:
    """Returns the blob's values, or its gradient, as float64."""
    values = (blob.double_diff or blob.diff) if return_diff else (blob.double_data or blob.data)
    has_legacy_shape = any(blob.HasField(axis) for axis in ("num", "channels", "height", "width"))
    shape = (blob.num, blob.channels, blob.height, blob.width) if has_legacy_shape else tuple(blob.shape.dim)
    return np.fromiter(values, np.float64, len(values)).reshape(shape)


def array_to_blobproto(arr: ArrayLike, diff: ArrayLike | None = None) -> caffe_pb2.BlobProto:
    values = np.asarray(arr, np.float32)
    blob = proto.caffe_pb2.BlobProto(data=values.ravel().tolist())
    blob.shape.dim.extend(values.shape)
    if diff is not None:
        blob.diff.extend(np.asarray(diff, np.float32).reshape(values.size).tolist())
    return blob


def arraylist_to_blobprotovector_str(arraylist: Iterable[ArrayLike]) -> bytes:
    """Returns the arrays as a serialised BlobProtoVector."""
    return bytes(proto.caffe_pb2.BlobProtoVector(blobs=list(map(array_to_blobproto, arraylist))).SerializeToString())


def blobprotovector_str_to_arraylist(serialized: bytes) -> list[AnyArray]:
    return list(map(blobproto_to_array, proto.caffe_pb2.BlobProtoVector.FromString(serialized).blobs))


def array_to_datum(arr: ArrayLike, label: SupportsInt | None = None) -> caffe_pb2.Datum:
    """Converts an array of channels x height x width. uint8 is stored as bytes, and other types as floats."""
    array = np.asarray(arr)
    if array.ndim != 3:
        raise ValueError(f"the array has the shape {array.shape}; give one of (channels, height, width)")
    datum = proto.caffe_pb2.Datum(channels=array.shape[0], height=array.shape[1], width=array.shape[2])
    if array.dtype == np.uint8:
        datum.data = array.tobytes()
    else:
        datum.float_data.extend(array.astype(np.float32).ravel().tolist())
    if label is not None:
        datum.label = int(label)
    return datum


def datum_to_array(datum: caffe_pb2.Datum) -> AnyArray:
    """Returns an array of channels x height x width: uint8 if the Datum holds bytes, and float64 otherwise."""
    if datum.encoded:
        raise ValueError("the record holds an image file; decode it with load_image(io.BytesIO(datum.data))")
    shape = (datum.channels, datum.height, datum.width)
    if datum.data:
        return np.frombuffer(datum.data, np.uint8).reshape(shape).copy()
    return np.fromiter(datum.float_data, np.float64).reshape(shape)
